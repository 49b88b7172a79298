// Definitions that all kernels share. The files are concatenated in the order of `compile.rs`, with REAL set to float
// or double.
//
// A thread block holds one block of one row's state in shared memory. A state is an array of reals: one for each
// amplitude or, if it is complex, the real part and then the imaginary part.

#ifndef SHIM
// In float32, the registers of two blocks fit on a multiprocessor.
#define KERNEL extern "C" __global__ __launch_bounds__(256, sizeof(REAL) == 4 ? 2 : 1)
#define SHARED_MEMORY(name) extern __shared__ __align__(16) Real name[]
#endif
#define PASTED(a, b) a##_##b
#define JOINED(a, b) PASTED(a, b)
#define NAMED(name) JOINED(name, REAL)
#define INLINE __device__ __forceinline__

typedef REAL Real;
typedef unsigned long long Word;
typedef unsigned int Index;

constexpr Word NONE = ~0ull;
constexpr Index WARP = 32;

// The maximum number of amplitudes per thread.
constexpr int AMPLITUDES_PER_THREAD = 16;

// Mirrors `Arguments` in `launch.rs`, which describes the fields.
struct Arguments {
    const Word* code;
    const double *inputs, *weights;
    void* values;
    const void* cotangent;
    Real *initial, *initial_gradients;
    double *input_gradients, *weight_gradients;
    Real *psi, *lambda, *checkpoints, *trig, *unitaries;
    double *nodes, *adjoints, *partials, *sums;
    Word rows, width, n_inputs, n_weights, n_slots, n_nodes, n_partials, n_sums, unitary_stride;
    Word state_bits, complex, density_qubits, block_bits, grid_bits;
};

struct alignas(2 * sizeof(Real)) Amplitude {
    Real re, im;
};

INLINE Amplitude complex_multiply(Amplitude a, Amplitude b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

INLINE Amplitude conjugate(Amplitude a) { return {a.re, -a.im}; }

// Decodes the real number in a bytecode word.
INLINE Real decode_real(Word word) {
    return sizeof(Real) == 4 ? (Real)__uint_as_float((Index)word) : (Real)__longlong_as_double((long long)word);
}

// The XOR of the vectors of `basis` that the bits of `choice` select.
INLINE Word combine(const Word* basis, Word choice) {
    Word sum = 0;
    for (; choice; choice &= choice - 1) sum ^= basis[__ffsll((long long)choice) - 1];
    return sum;
}

// The shared memory index of a real. Folding its high bits into the low ones avoids bank conflicts at any stride. The
// map is linear over XOR.
INLINE Index swizzled(Index i) {
    constexpr int BANK_BITS = sizeof(Real) == 4 ? 5 : 4;
    return i ^ ((i >> BANK_BITS ^ i >> 2 * BANK_BITS ^ i >> 3 * BANK_BITS) & ((1 << BANK_BITS) - 1));
}

// The sum over a warp, in every lane and in a fixed order.
template <class T>
INLINE T warp_sum(T value) {
#pragma unroll
    for (Index step = 1; step < WARP; step *= 2) value += __shfl_xor_sync(~0u, value, step);
    return value;
}

// The states that an instruction acts on, as bits.
enum States { PSI = 1, LAMBDA = 2, BOTH = 3 };

struct ThreadBlock {
    const Arguments& a;
    Word row;
    // The block index, and the number of amplitudes in the block.
    Index block, size;
    Index thread, threads, thread_bits;
    Real *psi, *lambda;

    // Returns the first state in the bit set `states`.
    INLINE Real* state(Word states) const { return states & PSI ? psi : lambda; }

    INLINE Amplitude get(const Real* state, Index position) const {
        Index index = swizzled(position << a.complex);
        return {state[index], a.complex ? state[index ^ 1] : 0};
    }

    INLINE void set(Real* state, Index position, Amplitude value) const {
        Index index = swizzled(position << a.complex);
        state[index] = value.re;
        if (a.complex) state[index ^ 1] = value.im;
    }

    // Evaluates a parity at a position of this block. Its word has the position mask, a constant in bit 31, and then
    // the mask of the block index.
    INLINE bool is_odd(Word parity, Index position) const {
        return __popcll(parity & ((Word)block << 32 | 1u << 31 | position)) & 1;
    }

    // Each warp of each block has its own partial sum. `reduce_partials` adds them in order.
    INLINE double& partial(Word gradient_slot) const {
        Word warps = threads / WARP;
        return a.partials[row * a.n_partials + ((gradient_slot << a.grid_bits) + block) * warps + thread / WARP];
    }

    // Adds a term from each thread to the sum at `gradient_slot`.
    INLINE void accumulate(Word gradient_slot, Real term) const {
        term = warp_sum(term);
        if (thread % WARP == 0) partial(gradient_slot) = term;
    }
};
