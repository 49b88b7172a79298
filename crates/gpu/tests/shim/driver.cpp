// An emulation of NVIDIA's driver library, which runs the kernels on the CPU. Build it as libcuda.so.
//
// Device memory is heap memory, so AddressSanitizer checks each array's bounds, and it is initialized to NaN.
// SHIM_ARCHITECTURE, SHIM_FREE_BYTES and SHIM_MEMORY_POOLS describe the GPU. Each launch and copy is logged as a line
// of the file SHIM_LOG.

#include <map>
#include <mutex>

#include "threads.h"

struct Function {
    const char* name;
    void (*call)(void*);
    int shared_bytes = 48 << 10;
};

#define REAL float
#define NAME "float"
namespace float32 {
#include "kernels.h"
}
#undef REAL
#undef NAME
#define REAL double
#define NAME "double"
namespace float64 {
#include "kernels.h"
}

enum Status { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_IMAGE = 200, INVALID_CONTEXT = 201,
    NOT_FOUND = 500, NOT_SUPPORTED = 801 };

constexpr size_t TOTAL_BYTES = 1ull << 30;

static size_t read_setting(const char* name, size_t default_value) {
    return getenv(name) ? atoll(getenv(name)) : default_value;
}

static bool has_pools() { return read_setting("SHIM_MEMORY_POOLS", 1); }

static std::mutex lock;
static std::map<char*, size_t> arrays;
static size_t free_bytes = read_setting("SHIM_FREE_BYTES", TOTAL_BYTES), launches;
static thread_local int contexts;

static void record(const char* event, void* stream) {
    if (FILE* log = getenv("SHIM_LOG") ? fopen(getenv("SHIM_LOG"), "a") : nullptr) {
        fprintf(log, "%s %zu\n", event, (size_t)stream);
        fclose(log);
    }
}

static void* allocate_nan(size_t bytes) { return memset(malloc(bytes), 0xff, bytes); }

#define IN_CONTEXT                             \
    if (contexts == 0) return INVALID_CONTEXT; \
    std::lock_guard<std::mutex> guard(lock)

extern "C" {

Status cuInit(unsigned) { return SUCCESS; }
Status cuDriverGetVersion(int* version) { return *version = 13000, SUCCESS; }
Status cuDeviceGetCount(int* count) { return *count = 1, SUCCESS; }
Status cuDeviceGet(int* device, int ordinal) { return *device = ordinal, SUCCESS; }
Status cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = TOTAL_BYTES, SUCCESS; }
Status cuDevicePrimaryCtxRetain(void** context, int) { return *context = &lock, SUCCESS; }
Status cuCtxPushCurrent_v2(void*) { return contexts++, SUCCESS; }
Status cuCtxPopCurrent_v2(void**) { return contexts--, SUCCESS; }
Status cuCtxSynchronize() { return SUCCESS; }
Status cuStreamSynchronize(void*) { return SUCCESS; }
Status cuMemPoolCreate(void** pool, const void*) { return *pool = &arrays, has_pools() ? SUCCESS : NOT_SUPPORTED; }
Status cuMemPoolSetAttribute(void*, int, void*) { return SUCCESS; }

Status cuDeviceGetAttribute(int* value, int attribute, int) {
    enum { MAJOR = 75, MINOR = 76, SHARED_BYTES = 97, MEMORY_POOLS = 115 };
    if (attribute == MEMORY_POOLS) return *value = has_pools(), SUCCESS;
    const int architecture = read_setting("SHIM_ARCHITECTURE", 90);
    *value = attribute == MAJOR ? architecture / 10 : attribute == MINOR ? architecture % 10 : 99 << 10;
    return attribute == MAJOR || attribute == MINOR || attribute == SHARED_BYTES ? SUCCESS : INVALID_VALUE;
}

Status cuMemGetInfo_v2(size_t* free, size_t* total) {
    IN_CONTEXT;
    return *free = free_bytes, *total = TOTAL_BYTES, SUCCESS;
}

Status cuMemAlloc_v2(char** address, size_t bytes) {
    IN_CONTEXT;
    if (bytes > free_bytes) return OUT_OF_MEMORY;
    free_bytes -= arrays[*address = (char*)allocate_nan(bytes)] = bytes;
    return SUCCESS;
}

Status cuMemFree_v2(char* address) {
    IN_CONTEXT;
    if (!arrays.count(address)) shim::fail("memory is freed that was not allocated here");
    free_bytes += arrays.extract(address).mapped();
    return free(address), SUCCESS;
}

Status cuMemAllocFromPoolAsync(char** address, size_t bytes, void*, void*) {
    return has_pools() ? cuMemAlloc_v2(address, bytes) : NOT_SUPPORTED;
}

Status cuMemFreeAsync(char* address, void*) {
    if (!has_pools()) shim::fail("cuMemFreeAsync is called on a GPU without memory pools");
    return cuMemFree_v2(address);
}

Status cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
    IN_CONTEXT;
    return record("upload", stream), memcpy(to, from, bytes), SUCCESS;
}

Status cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, void* stream) {
    IN_CONTEXT;
    return record("download", stream), memcpy(to, from, bytes), SUCCESS;
}

Status cuModuleLoadData(void** module, const char* image) {
    IN_CONTEXT;
    return *module = &lock, memcmp(image, "\177ELF", 4) ? INVALID_IMAGE : SUCCESS;
}

Status cuModuleGetFunction(Function** result, void*, const char* name) {
    for (auto* functions : {&float32::functions, &float64::functions}) {
        for (Function& function : *functions) {
            if (!strcmp(function.name, name)) return *result = &function, SUCCESS;
        }
    }
    return NOT_FOUND;
}

Status cuFuncSetAttribute(Function* function, int, int bytes) { return function->shared_bytes = bytes, SUCCESS; }

Status cuLaunchKernel(Function* function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                      unsigned shared_bytes, void* stream, void** arguments, void**) {
    IN_CONTEXT;
    const bool has_full_warps = threads > 0 && threads % shim::LANES == 0 && threads <= shim::MAX_THREADS;
    if (blocks == 0 || !has_full_warps || (int)shared_bytes > function->shared_bytes) return INVALID_VALUE;
    record(function->name, stream);
    // Block order is unspecified, so every second launch runs them in reverse.
    const bool backwards = launches++ % 2;
    for (unsigned k = 0; k < blocks; k++) {
        void* shared = allocate_nan(shared_bytes);
        shim::run_block({function->call, arguments[0], shared, backwards ? blocks - 1 - k : k, threads});
        free(shared);
    }
    return SUCCESS;
}
}
