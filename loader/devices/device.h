/* The one table behind which the CPU and CUDA differ. */
#ifndef RF_DEVICES_DEVICE_H
#define RF_DEVICES_DEVICE_H

#include "devices/draw.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A queue is a cudaStream_t and an event a cudaEvent_t. The CPU does its work at once, so there
 * both are NULL. All entries but the first two work on the calling thread's current device. */
typedef struct rf_backend {
    rf_status (*get_current)(int *ordinal);
    rf_status (*set_current)(int ordinal);
    rf_status (*query)(rf_device_info *info);

    rf_status (*alloc)(size_t bytes, void **memory);
    void (*free)(void *memory);
    bool (*pin)(void *pages, size_t bytes);
    void (*unpin)(void *pages);

    rf_status (*queue_create)(void **queue);
    void (*queue_destroy)(void *queue);
    rf_status (*queue_finish)(void *queue);
    rf_status (*queue_wait)(void *queue, void *event);
    rf_status (*event_create)(void **event);
    void (*event_destroy)(void *event);
    rf_status (*event_record)(void *event, void *queue);
    rf_status (*event_finish)(void *event); /* sleeps; does not spin */

    rf_status (*copy)(void *to, const void *from, size_t bytes, void *queue);
    rf_status (*draw)(const rf_draw *draw, void *queue);
} rf_backend;

extern const rf_backend rf_cpu_backend;
extern const rf_backend rf_cuda_backend;

/* A device that is known to exist. */
typedef struct rf_target {
    const rf_backend *backend;
    int ordinal;
    rf_device id;
} rf_target;

rf_status rf_target_find(rf_device device, rf_target *target);

/* Makes the target current on this thread, and then puts back the device that was. */
rf_status rf_target_enter(const rf_target *target, int *previous);
void rf_target_leave(const rf_target *target, int previous);

/* Returns from the calling function with the status of `call`, made on the target. */
#define RF_RETURN_ON_TARGET(target, call)                                                          \
    do {                                                                                           \
        int rf_previous;                                                                           \
        RF_TRY(rf_target_enter(target, &rf_previous));                                             \
        const rf_status rf_result = (call);                                                        \
        rf_target_leave(target, rf_previous);                                                      \
        return rf_result;                                                                          \
    } while (0)

#ifdef __cplusplus
}
#endif

#endif
