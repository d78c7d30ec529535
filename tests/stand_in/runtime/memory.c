/* Device memory, pinning and copies. */
#include <stdlib.h>
#include <string.h>

#include "state.h"

/* Before each allocation, so that free() of a device's address is as wrong as it is on a GPU. */
typedef struct {
    _Alignas(256) int gpu;
} header;

static cudaError_t allocate(void **memory, size_t bytes) {
    void *block;
    if (posix_memalign(&block, sizeof(header), sizeof(header) + bytes) != 0)
        return failed(cudaErrorMemoryAllocation);
    ((header *)block)->gpu = stand_in_context();
    *memory = (header *)block + 1;
    resources++;
    return cudaSuccess;
}

static cudaError_t release(void *memory, const char *name) {
    header *block = (header *)memory - 1;
    expect_gpu(block->gpu, name);
    free(block);
    resources--;
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    TRY(begin_unsafe_call(__func__));
    *free_bytes = STAND_IN_FREE_BYTES;
    *total_bytes = STAND_IN_TOTAL_BYTES;
    return may_fail();
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    TRY(begin_unsafe_call(__func__));
    TRY(may_fail());
    return allocate(memory, bytes);
}

cudaError_t cudaFree(void *memory) {
    TRY(begin_unsafe_call(__func__));
    return release(memory, __func__);
}

cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t stream) {
    bool runs;
    TRY(begin_unsafe_call(__func__));
    TRY(begin_work(stream, __func__, &runs));
    return allocate(memory, bytes);
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream) {
    bool runs;
    TRY(begin_unsafe_call(__func__));
    release(memory, __func__);
    return begin_work(stream, __func__, &runs);
}

cudaError_t cudaHostRegister(void *memory, size_t bytes, unsigned flags) {
    (void)memory, (void)bytes, (void)flags;
    TRY(begin_unsafe_call(__func__));
    TRY(may_fail());
    resources++;
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *memory) {
    (void)memory;
    TRY(begin_unsafe_call(__func__));
    resources--;
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    (void)kind;
    bool runs;
    TRY(begin_work(stream, __func__, &runs));
    if (runs)
        memcpy(to, from, bytes);
    return cudaSuccess;
}
