/* Finds devices, and offers their memory to callers. */
#include "devices/device.h"

#include <stdio.h>

#include "base/error.h"
#include "base/sized.h"
#include "devices/automatic.h"
#include "devices/driver.h"

#ifdef RF_WITH_CUDA
static rf_status find_gpu(rf_device device, rf_target *target) {
    int current;
    RF_TRY(rf_cuda_backend.get_current(&current));
    const int ordinal = device >= RF_DEVICE_CUDA_AT(0) ? device - RF_DEVICE_CUDA_AT(0) : current;
    *target = (rf_target){&rf_cuda_backend, ordinal, RF_DEVICE_CUDA_AT(ordinal)};
    return RF_OK;
}
#else
static rf_status find_gpu(rf_device device, rf_target *target) {
    (void)device, (void)target;
    return RF_FAIL(RF_ERROR_DEVICE, "this rayfeed was built without CUDA; build it again with a "
                                    "CUDA Toolkit of version 12 or later, or ask for the CPU");
}
#endif

/* If the automatic device is the CPU, rf_last_error() says why. */
static rf_status find_automatic(rf_target *target) {
    rf_target gpu;
    const rf_status status = find_gpu(RF_DEVICE_CUDA, &gpu);
    if (status != RF_OK)
        return rf_automatic_has_chosen_gpu() ? status : RF_OK;
    if (rf_automatic_try_gpu(&gpu) == RF_OK)
        *target = gpu;
    return RF_OK;
}

const rf_target rf_cpu_target = {&rf_cpu_backend, 0, RF_DEVICE_CPU};

rf_status rf_target_find(rf_device device, rf_target *target) {
    *target = rf_cpu_target;
    if (device == RF_DEVICE_CPU)
        return RF_OK;
    if (device == RF_DEVICE_AUTO)
        return find_automatic(target);
    if (device != RF_DEVICE_CUDA &&
        (device < RF_DEVICE_CUDA_AT(0) || device >= RF_DEVICE_CUDA_AT(RF_MAX_GPUS)))
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "%d is no device; give RF_DEVICE_CPU, RF_DEVICE_CUDA or RF_DEVICE_CUDA_AT(n)", device);
    return find_gpu(device, target);
}

rf_status rf_target_enter(const rf_target *target, bool *switched) {
    *switched = false;
    return target->backend->enter(target->ordinal, switched);
}

void rf_target_leave(const rf_target *target, bool switched) {
    if (switched)
        target->backend->leave();
}

static rf_status is_capturing(const rf_target *target, void *queue, bool *capturing) {
    RF_RETURN_ON_TARGET(target, target->backend->queue_is_capturing(queue, capturing));
}

rf_status rf_target_refuse_graph_capture(const rf_target *target, void *queue,
                                         const char *function) {
    bool capturing = false;
    RF_TRY(is_capturing(target, queue, &capturing));
    if (capturing)
        return RF_FAIL(RF_ERROR_GRAPH_CAPTURE,
                       "%s cannot be called while a CUDA graph is being captured; call it outside "
                       "the graph, and have it fill arrays that the graph reads",
                       function);
    return RF_OK;
}

rf_status rf_target_run(const rf_target *target, rf_kernel_id kernel, const void *args,
                        uint64_t count, void *queue) {
    if (count > RF_MAX_KERNEL_COUNT)
        return RF_FAIL(RF_ERROR_ARGUMENT, "one call takes at most 2^36 rows; split the work");
    RF_RETURN_ON_TARGET(target, target->backend->run(kernel, args, count, queue));
}

rf_status rf_target_scan(const rf_target *target, rf_counts *counts, uint64_t length, void *queue) {
    RF_RETURN_ON_TARGET(target, target->backend->scan(counts, length, queue));
}

rf_status rf_target_finish(const rf_target *target, void *queue) {
    RF_RETURN_ON_TARGET(target, target->backend->queue_finish(queue));
}

static rf_status query(const rf_target *target, rf_device_info *info) {
    RF_RETURN_ON_TARGET(target, target->backend->query(info));
}

rf_status rf_device_query(rf_device device, rf_device_info *info) {
    RF_REQUIRE(info);
    rf_target target;
    RF_TRY(rf_target_find(device, &target));
    rf_device_info ours = {.device = target.id};
    if (device == RF_DEVICE_AUTO && target.id == RF_DEVICE_CPU && rf_driver_has_gpu())
        (void)snprintf(ours.fallback_reason, sizeof ours.fallback_reason, "%s", rf_last_error());
    RF_TRY(query(&target, &ours));
    return RF_WRITE_STRUCT(rf_device_info, info, &ours);
}

static rf_status allocate(const rf_target *target, size_t bytes, void **memory) {
    RF_RETURN_ON_TARGET(target, target->backend->alloc(RF_MAX(bytes, 1), memory));
}

static void release(const rf_target *target, void *memory) {
    bool switched;
    (void)rf_target_enter(target, &switched);
    target->backend->free(memory);
    rf_target_leave(target, switched);
}

rf_status rf_device_alloc(rf_device device, size_t bytes, void **memory) {
    RF_REQUIRE(memory);
    *memory = NULL;
    rf_target target;
    RF_TRY(rf_target_find(device, &target));
    RF_TRY(allocate(&target, bytes, memory));
    if (device != RF_DEVICE_AUTO)
        return RF_OK;
    const rf_status status = rf_automatic_note_memory(*memory, &target);
    if (status != RF_OK) {
        release(&target, *memory);
        *memory = NULL;
    }
    return status;
}

void rf_device_free(rf_device device, void *memory) {
    rf_target target;
    if (memory &&
        (rf_automatic_take_note(memory, &target) || rf_target_find(device, &target) == RF_OK))
        release(&target, memory);
}

static rf_status copy(const rf_backend *backend, void *to, const void *from, size_t bytes,
                      void *queue) {
    if (bytes)
        RF_TRY(backend->copy(to, from, bytes, queue));
    return backend->queue_finish(queue);
}

rf_status rf_device_copy(rf_device device, void *to, const void *from, size_t bytes,
                         void *cuda_stream) {
    if (bytes) {
        RF_REQUIRE(to);
        RF_REQUIRE(from);
    }
    rf_target target;
    RF_TRY(rf_target_find(device, &target));
    RF_REFUSE_GRAPH_CAPTURE(&target, cuda_stream);
    RF_RETURN_ON_TARGET(&target, copy(target.backend, to, from, bytes, cuda_stream));
}
