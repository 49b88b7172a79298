// An emulation of CUDA threads on one CPU thread, for the unmodified kernel source.
//
// Each thread of a block is a fiber. A warp runs until all its lanes reach a barrier, and only then does the next
// start, so a missing barrier changes results. ThreadSanitizer is notified only of fibers and barriers: a shuffle
// orders no memory. Blocks run sequentially, so a race between two of them is detected only if it changes a result.
#pragma once

#include <ucontext.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
#define __tsan_create_fiber(flags) nullptr
#define __tsan_get_current_fiber() nullptr
#define __tsan_switch_to_fiber(fiber, flags)
#define __tsan_acquire(location)
#define __tsan_release(location)
#endif

#define NO_SANITIZE __attribute__((no_sanitize("thread", "address"), noinline))

namespace shim {

constexpr unsigned LANES = 32, MAX_THREADS = 256, STACK_BYTES = 256 << 10;

enum Wait { AT_SHUFFLE, AT_BARRIER, FINISHED };

struct Fiber {
    ucontext_t context;
    void* tsan_fiber;
    Wait wait;
    // Double-buffered, so that a lane can start its next shuffle while other lanes still read this one.
    double shuffle_values[2];
    unsigned shuffles, barriers;
};

struct Block {
    void (*kernel)(void*);
    void *arguments, *shared;
    unsigned index, threads;
};

static Fiber fibers[MAX_THREADS], scheduler;
static Block block;
static unsigned current;
// ThreadSanitizer's synchronization addresses: a block's start, its end, and its even and odd barriers.
[[maybe_unused]] static char start_mark, end_mark, barrier_marks[2];
// A test names a barrier to skip, as "file:line", to check that the resulting race is detected.
static const char* const skipped = getenv("SHIM_SKIP_BARRIER");

[[noreturn]] NO_SANITIZE static void fail(const char* problem) {
    fprintf(stderr, "shim: %s\n", problem);
    _Exit(1);
}

NO_SANITIZE static Block this_block() { return block; }
NO_SANITIZE static unsigned this_thread() { return current; }

NO_SANITIZE static void switch_fiber(Fiber& from, Fiber& to) {
    __tsan_switch_to_fiber(to.tsan_fiber, __tsan_switch_to_fiber_no_sync);
    swapcontext(&from.context, &to.context);
}

// Switches to the next lane, or from the last lane to the scheduler.
NO_SANITIZE static void yield_lane(Wait wait) {
    Fiber& self = fibers[current];
    self.wait = wait;
    switch_fiber(self, current % LANES == LANES - 1 ? scheduler : fibers[++current]);
}

NO_SANITIZE static void run_fiber() {
    for (;;) {
        __tsan_acquire(&start_mark);
        block.kernel(block.arguments);
        __tsan_release(&end_mark);
        yield_lane(FINISHED);
    }
}

NO_SANITIZE static void barrier(const char* location) {
    if (skipped && strlen(location) >= strlen(skipped) && !strcmp(location + strlen(location) - strlen(skipped), skipped)) {
        return;
    }
    [[maybe_unused]] char* mark = &barrier_marks[fibers[current].barriers++ % 2];
    __tsan_release(mark);
    yield_lane(AT_BARRIER);
    __tsan_acquire(mark);
}

NO_SANITIZE static double shuffle(double value, unsigned step) {
    const unsigned self = current, buffer_index = fibers[self].shuffles++ % 2;
    fibers[self].shuffle_values[buffer_index] = value;
    yield_lane(AT_SHUFFLE);
    return fibers[self ^ step].shuffle_values[buffer_index];
}

NO_SANITIZE static void prepare_fiber(Fiber& fiber) {
    fiber.shuffles = fiber.barriers = 0;
    if (fiber.context.uc_stack.ss_sp) return;
    getcontext(&fiber.context);
    fiber.context.uc_stack = {malloc(STACK_BYTES), 0, STACK_BYTES};
    makecontext(&fiber.context, run_fiber, 0);
    // Otherwise AddressSanitizer would clear the shadow memory of the whole stack at every switch.
    fiber.context.uc_stack.ss_size = 0;
    fiber.tsan_fiber = __tsan_create_fiber(0);
}

// Runs a warp until it reaches a barrier or finishes, and returns which.
NO_SANITIZE static Wait run_warp(unsigned first) {
    do {
        switch_fiber(scheduler, fibers[current = first]);
        for (unsigned lane = 1; lane < LANES; lane++) {
            if (fibers[first + lane].wait != fibers[first].wait) fail("only some lanes reach a shuffle or a barrier");
        }
    } while (fibers[first].wait == AT_SHUFFLE);
    return fibers[first].wait;
}

NO_SANITIZE static void run_block(const Block& next) {
    block = next;
    scheduler.tsan_fiber = __tsan_get_current_fiber();
    for (unsigned thread = 0; thread < block.threads; thread++) prepare_fiber(fibers[thread]);
    __tsan_release(&start_mark);
    for (Wait wait = AT_BARRIER; wait != FINISHED;) {
        wait = run_warp(0);
        for (unsigned first = LANES; first < block.threads; first += LANES) {
            if (run_warp(first) != wait) fail("only some warps reach a barrier");
        }
    }
    __tsan_acquire(&end_mark);
}

struct Coordinate {
    unsigned x;
};

template <class To, class From>
To bits_as(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

}  // namespace shim

// The CUDA built-ins that the kernels use.
#define SHIM
#define KERNEL static
#define SHARED_MEMORY(name) Real* name = (Real*)shim::this_block().shared
#define __device__
#define __forceinline__ inline
#define __noinline__
#define threadIdx (shim::Coordinate{shim::this_thread()})
#define blockIdx (shim::Coordinate{shim::this_block().index})
#define blockDim (shim::Coordinate{shim::this_block().threads})
#define QUOTED(text) #text
#define SOURCE_LOCATION(line) __FILE__ ":" QUOTED(line)
#define __syncthreads() shim::barrier(SOURCE_LOCATION(__LINE__))
#define __shfl_xor_sync(lanes, value, step) (decltype(value)) shim::shuffle(value, step)
#define __popcll __builtin_popcountll
#define __ffsll __builtin_ffsll
#define __uint_as_float shim::bits_as<float>
#define __longlong_as_double shim::bits_as<double>
#define sincospi(angle, sine, cosine) sincos(M_PI * (angle), sine, cosine)
#define sincospif(angle, sine, cosine) sincosf((float)M_PI * fmodf(angle, 2), sine, cosine)

struct double2 {
    double x, y;
};
