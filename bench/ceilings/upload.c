#include "ceilings/ceilings.h"

#include "cli.h"

#include <math.h>

#ifdef BENCH_WITH_CUDA
#include <cuda_runtime_api.h>
#include <string.h>

/* Long enough to hide the cost of a call, and short enough to fit a crowded GPU. */
enum { COPY_BYTES = 32 << 20 };

static rf_status time_copies(rf_device device, void *to, const void *from, double seconds,
                             double *rate) {
    rf_status status = rf_device_copy(device, to, from, COPY_BYTES, NULL); /* to warm up */
    double start = cli_now();
    for (uint64_t copies = 1; status == RF_OK; copies++) {
        status = rf_device_copy(device, to, from, COPY_BYTES, NULL);
        double elapsed = cli_now() - start;
        *rate = (double)(copies * COPY_BYTES) / elapsed;
        if (elapsed >= seconds)
            break;
    }
    return status;
}

int measure_upload(rf_device device, double seconds, double *rate) {
    void *pinned = NULL, *memory = NULL;
    *rate = NAN;
    if (device == RF_DEVICE_CPU || cudaSetDevice(device - RF_DEVICE_CUDA_AT(0)) != cudaSuccess ||
        cudaHostAlloc(&pinned, COPY_BYTES, cudaHostAllocPortable) != cudaSuccess)
        return CLI_OK;
    memset(pinned, 1, COPY_BYTES);
    bool failed = cli_check(rf_device_alloc(device, COPY_BYTES, &memory)) ||
                  cli_check(time_copies(device, memory, pinned, seconds, rate));
    rf_device_free(device, memory);
    (void)cudaFreeHost(pinned);
    return failed ? CLI_FAILED : CLI_OK;
}
#else
int measure_upload(rf_device device, double seconds, double *rate) {
    (void)device;
    (void)seconds;
    *rate = NAN;
    return CLI_OK;
}
#endif
