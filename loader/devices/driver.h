/* NVIDIA's driver, for what the CUDA runtime cannot do and for builds that have no runtime. */
#ifndef RF_DEVICES_DRIVER_H
#define RF_DEVICES_DRIVER_H

#include <stdbool.h>

/* Each returns a CUresult, whose numbers are those of cudaError_t. A context is a CUcontext. */
typedef struct rf_driver {
    int (*init)(unsigned flags);
    int (*count_devices)(int *count);
    int (*get_device)(int *device, int ordinal);
    int (*retain_primary_context)(void **context, int device);
    int (*get_context)(void **context);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
} rf_driver;

/* NULL if none is installed. */
const rf_driver *rf_driver_load(void);

/* Whether this process is given a GPU, usable or not. Creates no context. */
bool rf_driver_has_gpu(void);

#endif
