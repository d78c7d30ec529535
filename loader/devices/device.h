/* The interface of a back end, the CPU or CUDA, as a table of functions. */
#ifndef RF_DEVICES_DEVICE_H
#define RF_DEVICES_DEVICE_H

#include "kernels/all.h"
#include "kernels/resize.h"
#include "kernels/tile_task.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RF_MAX_GPUS 1024

/* A queue is a cudaStream_t and an event a cudaEvent_t. The CPU does its work at once, so there
 * both are NULL. All entries but the first four work on the calling thread's current device. */
typedef struct rf_backend {
    rf_status (*get_current)(int *ordinal);
    /* Makes a device current. If it had to switch, `leave` gives the thread back what it had. */
    rf_status (*enter)(int ordinal, bool *switched);
    void (*leave)(void);
    rf_status (*adopt_thread)(int ordinal); /* sets up a thread of the library's own */
    rf_status (*load_kernels)(void);        /* fails on a GPU that they were not built for */
    rf_status (*query)(rf_device_info *info);

    rf_status (*alloc)(size_t bytes, void **memory);
    void (*free)(void *memory);
    /* For memory that is used on one queue, and briefly. Neither waits for other queues. */
    rf_status (*borrow)(size_t bytes, void **memory, void *queue);
    void (*give_back)(void *memory, void *queue);
    bool (*pin)(void *memory, size_t bytes);
    void (*unpin)(void *memory);

    rf_status (*queue_create)(void **queue);
    void (*queue_destroy)(void *queue);
    /* Whether work on the queue would be recorded into a CUDA graph, or spoil one. */
    rf_status (*queue_is_capturing)(void *queue, bool *capturing);
    rf_status (*queue_finish)(void *queue);
    rf_status (*queue_wait)(void *queue, void *event);
    rf_status (*event_create)(void **event);
    void (*event_destroy)(void *event);
    rf_status (*event_record)(void *event, void *queue);
    rf_status (*event_finish)(void *event); /* sleeps; does not spin */

    rf_status (*copy)(void *to, const void *from, size_t bytes, void *queue);
    rf_status (*draw)(const rf_draw *draw, void *queue);
    rf_status (*decode)(const rf_tile_tasks *tasks, void *queue);
    rf_status (*resize)(const rf_resize_args *args, void *queue);
    rf_status (*run)(rf_kernel_id kernel, const void *args, uint64_t count, void *queue);

    /* Replaces each of `length` counts by the sum of those before it, and appends the total. */
    rf_status (*scan)(rf_counts *counts, uint64_t length, void *queue);

    uint32_t lanes; /* how many threads should share a run of adjacent writes */
} rf_backend;

extern const rf_backend rf_cpu_backend;
extern const rf_backend rf_cuda_backend;

/* A device that is known to exist. */
typedef struct rf_target {
    const rf_backend *backend;
    int ordinal;
    rf_device id;
} rf_target;

extern const rf_target rf_cpu_target;

rf_status rf_target_find(rf_device device, rf_target *target);

/* Makes the target current on this thread, and then puts back the device that was. */
rf_status rf_target_enter(const rf_target *target, bool *switched);
void rf_target_leave(const rf_target *target, bool switched);

/* Every public function that uses a caller's queue has this, before it changes anything. */
#define RF_REFUSE_GRAPH_CAPTURE(target, queue)                                                     \
    RF_TRY(rf_target_refuse_graph_capture(target, queue, __func__))
rf_status rf_target_refuse_graph_capture(const rf_target *target, void *queue,
                                         const char *function);

/* The back end's run, scan and queue_finish, on a target that need not be current. */
rf_status rf_target_run(const rf_target *target, rf_kernel_id kernel, const void *args,
                        uint64_t count, void *queue);
rf_status rf_target_scan(const rf_target *target, rf_counts *counts, uint64_t length, void *queue);
rf_status rf_target_finish(const rf_target *target, void *queue);

/* rf_target_run by the kernel's name, with the type of its arguments checked. */
#define RF_RUN(target, name, args, count, queue)                                                   \
    rf_target_run(target, rf_##name##_id, (const rf_##name##_args *){args}, count, queue)

/* Returns from the calling function with the status of `call`, made on the target. */
#define RF_RETURN_ON_TARGET(target, call)                                                          \
    do {                                                                                           \
        bool rf_switched;                                                                          \
        RF_TRY(rf_target_enter(target, &rf_switched));                                             \
        const rf_status rf_result = (call);                                                        \
        rf_target_leave(target, rf_switched);                                                      \
        return rf_result;                                                                          \
    } while (0)

#ifdef __cplusplus
}
#endif

#endif
