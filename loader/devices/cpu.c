/* The CPU back end. Work is done by the time a call returns, so queues and events are empty. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/host.h"
#include "base/vectorised.h"
#include "devices/cpu_convert.h"
#include "devices/cpu_map.h"
#include "devices/device.h"
#include "kernels/decode.h"
#include "kernels/resize_floats.h"

#define ALIGNMENT 256
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define RAYS_AHEAD 32

static rf_status get_current(int *ordinal) {
    *ordinal = 0;
    return RF_OK;
}

static rf_status enter(int ordinal, bool *switched) {
    (void)ordinal;
    *switched = false;
    return RF_OK;
}

static rf_status adopt_thread(int ordinal) {
    (void)ordinal;
    return RF_OK;
}

static rf_status load_kernels(void) {
    return RF_OK;
}

static rf_status query(rf_device_info *info) {
    rf_host_memory(&info->free_bytes, &info->total_bytes);
    (void)snprintf(info->name, sizeof info->name, "CPU, %u cores", rf_cpu_count());
    return RF_OK;
}

static rf_status alloc(size_t bytes, void **memory) {
    const bool huge = bytes >= HUGE_PAGE_BYTES;
    if (posix_memalign(memory, huge ? HUGE_PAGE_BYTES : ALIGNMENT, bytes) != 0)
        return RF_FAIL(RF_ERROR_MEMORY, "cannot allocate %zu bytes of host memory; ask for less",
                       bytes);
    /* Rings are read at random, so without huge pages every ray would cost a TLB miss. */
    if (huge)
        (void)madvise(*memory, bytes / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return RF_OK;
}

static rf_status borrow(size_t bytes, void **memory, void *queue) {
    (void)queue;
    return alloc(bytes, memory);
}

static void give_back(void *memory, void *queue) {
    (void)queue;
    free(memory);
}

static bool pin(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
    return false;
}

static rf_status create_nothing(void **handle) {
    *handle = NULL;
    return RF_OK;
}

static void release_nothing(void *handle) {
    (void)handle;
}

static rf_status never_capturing(void *queue, bool *capturing) {
    (void)queue;
    *capturing = false;
    return RF_OK;
}

static rf_status finish_nothing(void *handle) {
    (void)handle;
    return RF_OK;
}

static rf_status order_nothing(void *first, void *second) {
    (void)first, (void)second;
    return RF_OK;
}

static rf_status copy(void *to, const void *from, size_t bytes, void *queue) {
    (void)queue;
    memcpy(to, from, bytes);
    return RF_OK;
}

/* Finds a few records before it touches any, so that their cache misses overlap. */
static rf_status draw(const rf_draw *work, void *queue) {
    (void)queue;
    for (uint32_t done = 0; done < work->count; done += RAYS_AHEAD) {
        const uint32_t *records[RAYS_AHEAD];
        const uint32_t count = RF_MIN(RAYS_AHEAD, work->count - done);
        for (uint32_t i = 0; i < count; i++) {
            records[i] = rf_drawn_record(work, done + i);
            __builtin_prefetch(records[i]);
        }
        for (uint32_t i = 0; i < count; i++)
            rf_write_drawn(work, done + i, records[i]);
    }
    return RF_OK;
}

RF_VECTORISED static void run_tile_tasks(const rf_tile_tasks *tasks) {
    rf_jpeg_decoder decoder;
    for (uint32_t i = 0; i < tasks->count; i++)
        rf_run_tile_task(tasks, &tasks->tasks[i], 0, RF_TILE_BANDS, &decoder);
}

static rf_status decode(const rf_tile_tasks *tasks, void *queue) {
    (void)queue;
    run_tile_tasks(tasks);
    return RF_OK;
}

RF_VECTORISED static void resize_panels(const rf_resize_args *given) {
    const rf_resize_args args = *given; /* a copy, so that the stores of bytes cannot alias it */
    rf_resizer team = {0};
    for (uint32_t y = 0; y * RF_PANEL_HEIGHT < args.down.count; y++) {
        for (uint32_t x = 0; x * RF_PANEL_WIDTH < args.across.count; x++) {
            if (rf_is_8_bit_rgb(&args.mosaic.layout))
                rf_resize_panel(&args, x, y, &team, true);
            else
                rf_resize_panel(&args, x, y, &team, false);
        }
    }
}

static void resize_float_panels(const rf_resize_args *args) {
    rf_float_resizer team = {0};
    for (uint32_t y = 0; y * RF_PANEL_HEIGHT < args->down.count; y++)
        for (uint32_t x = 0; x * RF_PANEL_WIDTH < args->across.count; x++)
            rf_resize_float_panel(args, x, y, &team);
}

static rf_status resize(const rf_resize_args *args, void *queue) {
    (void)queue;
    if (rf_sample_is_float(args->mosaic.layout.color_type))
        resize_float_panels(args);
    else
        resize_panels(args);
    return RF_OK;
}

#define DEFINE_LOOP(name)                                                                          \
    static void loop_##name(const void *args, uint64_t count) {                                    \
        for (uint64_t index = 0; index < count; index++)                                           \
            rf_##name##_kernel(args, index);                                                       \
    }
RF_FOR_EACH_KERNEL(DEFINE_LOOP)

static rf_status run(rf_kernel_id kernel, const void *args, uint64_t count, void *queue) {
#define LOOP_ADDRESS(name) loop_##name,
    static void (*const loops[])(const void *, uint64_t) = {RF_FOR_EACH_KERNEL(LOOP_ADDRESS)};
    (void)queue;
    if (kernel == rf_convert_pixels_id)
        rf_cpu_convert_pixels(args, count);
    else if (kernel == rf_map_pixels_id)
        rf_cpu_map_pixels(args, count);
    else
        loops[kernel](args, count);
    return RF_OK;
}

static rf_status scan(rf_counts *counts, uint64_t length, void *queue) {
    (void)queue;
    rf_counts sum = {0};
    for (uint64_t i = 0; i < length; i++) {
        const rf_counts own = counts[i];
        counts[i] = sum;
        sum.items += own.items;
        sum.invalid += own.invalid;
    }
    counts[length] = sum;
    return RF_OK;
}

const rf_backend rf_cpu_backend = {
    .get_current = get_current,
    .enter = enter,
    .adopt_thread = adopt_thread,
    .load_kernels = load_kernels,
    .query = query,
    .alloc = alloc,
    .free = free,
    .borrow = borrow,
    .give_back = give_back,
    .pin = pin,
    .unpin = release_nothing,
    .queue_create = create_nothing,
    .queue_destroy = release_nothing,
    .queue_is_capturing = never_capturing,
    .queue_finish = finish_nothing,
    .queue_wait = order_nothing,
    .event_create = create_nothing,
    .event_destroy = release_nothing,
    .event_record = order_nothing,
    .event_finish = finish_nothing,
    .copy = copy,
    .draw = draw,
    .decode = decode,
    .resize = resize,
    .run = run,
    .scan = scan,
    .lanes = 1,
};
