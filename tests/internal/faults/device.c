/* The CPU back end, with calls that can fail and with queues and events that can leak. */
#include "injection.h"

#include "base/error.h"
#include "devices/device.h"

extern const rf_backend cpu __asm__("__real_rf_cpu_backend");
rf_backend failing_cpu __asm__("__wrap_rf_cpu_backend");

static rf_status outcome(void) {
    return strikes(FAULT_DEVICE) ? RF_FAIL(RF_ERROR_DEVICE, "the device failed; reset it") : RF_OK;
}

#define FAILING(name, parameters, ...)                                                             \
    static rf_status name parameters {                                                             \
        RF_TRY(outcome());                                                                         \
        return cpu.name(__VA_ARGS__);                                                              \
    }

FAILING(enter, (int ordinal, bool *switched), ordinal, switched)
FAILING(adopt_thread, (int ordinal), ordinal)
FAILING(query, (rf_device_info * info), info)
FAILING(queue_finish, (void *queue), queue)
FAILING(queue_wait, (void *queue, void *event), queue, event)
FAILING(event_record, (void *event, void *queue), event, queue)
FAILING(event_finish, (void *event), event)
FAILING(copy, (void *to, const void *from, size_t bytes, void *queue), to, from, bytes, queue)
FAILING(draw, (const rf_draw *work, void *queue), work, queue)
FAILING(run, (rf_kernel_id id, const void *args, uint64_t count, void *queue), id, args, count,
        queue)
FAILING(scan, (rf_counts * counts, uint64_t length, void *queue), counts, length, queue)

atomic_long tiles_decoded;

static rf_status decode(const rf_tile_tasks *tasks, void *queue) {
    RF_TRY(outcome());
    tiles_decoded += tasks->count;
    return cpu.decode(tasks, queue);
}

static rf_status resize(const rf_resize_args *args, void *queue) {
    RF_TRY(outcome());
    return cpu.resize(args, queue);
}

size_t device_room_bytes = SIZE_MAX;

static rf_status alloc(size_t bytes, void **memory) {
    RF_TRY(outcome());
    if (bytes > device_room_bytes)
        return RF_FAIL(RF_ERROR_MEMORY, "the device is full; lower the budget");
    return cpu.alloc(bytes, memory);
}

static rf_status borrow(size_t bytes, void **memory, void *queue) {
    (void)queue;
    return alloc(bytes, memory);
}

static rf_status create(void **handle) {
    RF_TRY(outcome());
    *handle = &failing_cpu;
    resources_held++;
    return RF_OK;
}

static void destroy(void *handle) {
    resources_held -= handle != NULL;
}

static bool pin(void *memory, size_t bytes) {
    (void)bytes;
    return create(&memory) == RF_OK;
}

void set_up_failing_device(void) {
    failing_cpu = (rf_backend){
        .get_current = cpu.get_current,
        .enter = enter,
        .adopt_thread = adopt_thread,
        .load_kernels = outcome,
        .query = query,
        .alloc = alloc,
        .free = cpu.free,
        .borrow = borrow,
        .give_back = cpu.give_back,
        .pin = pin,
        .unpin = destroy,
        .queue_create = create,
        .queue_destroy = destroy,
        .queue_is_capturing = cpu.queue_is_capturing,
        .queue_finish = queue_finish,
        .queue_wait = queue_wait,
        .event_create = create,
        .event_destroy = destroy,
        .event_record = event_record,
        .event_finish = event_finish,
        .copy = copy,
        .draw = draw,
        .decode = decode,
        .resize = resize,
        .run = run,
        .scan = scan,
        .lanes = cpu.lanes,
    };
}
