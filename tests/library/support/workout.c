#include "workout.h"

#include "viewing.h"

enum { SIDE = 64, RAYS = 64, GRID_SIDE = 4 };
enum { JPEG_IMAGE, LEVELS_IMAGE, IMAGES };

static const rf_box box = {{-9, -9, -9}, {9, 9, 9}};
static const rf_march_options long_steps = {.size = sizeof long_steps, .step_size = 4};

test_capture workout_capture;
uint64_t workout_digest;

int prepare_workouts(void **state) {
    (void)state;
    static const image_spec specs[IMAGES] = {
        [JPEG_IMAGE] = {.width = SIDE, .height = SIDE, .jpeg = {JPEG_420}},
        [LEVELS_IMAGE] = {.width = SIDE, .height = SIDE, .mask = MASK_PARTIAL}};
    workout_capture = make_capture("workout.rays", specs, IMAGES);
    workout on_cpu = {.device = RF_DEVICE_CPU};
    assert_ok(run_workout(&on_cpu));
    workout_digest = on_cpu.digest;
    return 0;
}

int end_workouts(void **state) {
    (void)state;
    free_capture(&workout_capture);
    return 0;
}

static rf_stream_options options_of(const workout *w, uint32_t patch_size) {
    return (rf_stream_options){.size = sizeof(rf_stream_options),
                               .device = w->device,
                               .threads = 2,
                               .patch_size = patch_size};
}

static rf_view_request request_of(const workout *w) {
    return (rf_view_request){.size = sizeof(rf_view_request), .device = w->device};
}

static rf_rays rays_of(const workout *w) {
    return (rf_rays){.size = sizeof(rf_rays),
                     .origin = w->batch.origin,
                     .direction = w->batch.direction,
                     .count = RAYS};
}

static rf_samples samples_of(const workout *w) {
    return (rf_samples){.size = sizeof(rf_samples), .capacity = WORKOUT_ROWS, .t_end = w->scratch};
}

static rf_status copy_colors_back(workout *w) {
    uint32_t colors[RAYS * 3];
    const rf_batch host = {.size = sizeof host, .color = (float *)colors};
    const rf_status status = rf_batch_copy(w->device, &host, &w->batch, RAYS, w->cuda_stream);
    for (size_t i = 0; status == RF_OK && i < COUNT_OF(colors); i++)
        w->digest = scramble(w->digest ^ colors[i]);
    return status;
}

static rf_status open_grid(workout *w) {
    const rf_grid_options options = {.size = sizeof options,
                                     .device = w->device,
                                     .box = box,
                                     .resolution = {GRID_SIDE, GRID_SIDE, GRID_SIDE}};
    rf_grid_info info = RF_INIT(rf_grid_info);
    assert_ok(rf_grid_plan(&options, &info));
    if (!w->saved_grid.bytes)
        w->saved_grid = (file_contents){allocate(info.saved_bytes, 1), info.saved_bytes};
    return rf_grid_open(&options, &w->grid);
}

/* Each of these defines a step, in which the names below are at hand. */
#define STEP(name, call)                                                                           \
    static rf_status name(workout *w) {                                                            \
        rf_store *store = workout_capture.store;                                                   \
        void *queue = w->cuda_stream;                                                              \
        const rf_camera camera = plain_camera(3, SIDE, SIDE);                                      \
        const rf_stream_options options = options_of(w, 0), patches = options_of(w, 4);            \
        const rf_view_request request = request_of(w);                                             \
        const rf_rays rays = rays_of(w);                                                           \
        const rf_samples samples = samples_of(w);                                                  \
        (void)store, (void)queue, (void)camera, (void)options, (void)patches, (void)request;       \
        (void)rays, (void)samples;                                                                 \
        return call;                                                                               \
    }
#define CLOSING_STEP(name, call, handle) STEP(name, (call, w->handle = NULL, RF_OK))

STEP(query, rf_device_query(w->device, &RF_INIT(rf_device_info)))
STEP(alloc_scratch, rf_device_alloc(w->device, WORKOUT_ROWS * sizeof(float), (void **)&w->scratch))
STEP(alloc_batch, (w->batch = RF_INIT(rf_batch),
                   rf_batch_alloc(w->device, WORKOUT_ROWS, RF_FIELDS_ALL, &w->batch)))
STEP(copy_in, rf_device_copy(w->device, w->scratch, &box, sizeof box, queue))

STEP(plan_rays, rf_stream_plan(store, &options, &RF_INIT(rf_plan)))
STEP(open_patches, rf_stream_open(store, &patches, &w->rays))
STEP(open_rays, rf_stream_open(store, &options, &w->rays))
STEP(wait_for_rays, rf_stream_wait(w->rays, RAYS, 60, &(uint64_t){0}))
STEP(next_rays, rf_stream_next(w->rays, RAYS, &w->batch, queue))
STEP(repose_rays, rf_stream_set_cameras(w->rays, &(uint32_t){0}, &camera, 1, queue))
STEP(save_place, rf_stream_save(w->rays, &w->checkpoint))
STEP(seek_rays, rf_stream_seek(w->rays, 1000))
STEP(restore_place, rf_stream_restore(w->rays, &w->checkpoint, 0))

STEP(open_rig, rf_rig_open(w->device, &camera, 1, NULL, &w->rig))
STEP(rig_rays, rf_rig_rays(w->rig, RAYS, &w->batch, queue))
STEP(any_camera, rf_camera_rays(&camera, &request, &w->batch, queue))
STEP(jpeg_view, rf_store_view_rays(store, JPEG_IMAGE, &request, &w->batch, queue))
STEP(levels_view, rf_store_view_rays(store, LEVELS_IMAGE, &request, &w->batch, queue))

STEP(plan_views, rf_stream_plan_views(store, &options, NULL, &RF_INIT(rf_plan)))
STEP(open_requested, rf_stream_open_views(store, &options, &VIEWS(.on_request = 1), &w->views))
STEP(request_views, rf_stream_request_views(w->views, (const uint32_t[]){0, 1, 0, 1, 0}, 5))
STEP(select_view, rf_stream_select_view(w->views, 1))
STEP(take_view, rf_stream_next_view(w->views, &w->batch, queue))
STEP(resize_views, rf_stream_resize_views(w->views, &(rf_resize){.factor = 2}))
STEP(repose_views, rf_stream_set_cameras(w->views, &(uint32_t){0}, &camera, 1, queue))
STEP(seek_views, rf_stream_seek(w->views, 4))

STEP(mark_unseen, rf_grid_mark_unseen(w->grid, &camera, 1, NULL, queue))
STEP(begin_update, rf_grid_begin_update(w->grid, NULL, &(uint64_t){0}, queue))
STEP(get_points, rf_grid_get_points(w->grid, 0, 1, w->scratch, queue))
STEP(put_densities, rf_grid_put_densities(w->grid, 0, 1, w->scratch, queue))
STEP(end_update, rf_grid_end_update(w->grid, queue))
STEP(count_cells, rf_grid_get_info(w->grid, &RF_INIT(rf_grid_info), queue))
STEP(export_values, rf_grid_export(w->grid, NULL, w->scratch, queue))
STEP(import_values, rf_grid_import(w->grid, NULL, w->scratch, queue))
STEP(save_grid, rf_grid_save(w->grid, w->saved_grid.bytes, w->saved_grid.size, queue))
STEP(restore_grid, rf_grid_restore(w->grid, w->saved_grid.bytes, w->saved_grid.size, queue))

STEP(open_marcher, rf_marcher_open(w->device, RAYS, &w->marcher))
STEP(clip_rays, rf_intersect_box(w->device, &rays, &box, w->scratch, w->scratch + RAYS, queue))
STEP(march_rays,
     rf_march(w->marcher, w->grid, &rays, &long_steps, &samples, &RF_INIT(rf_march_result), queue))
STEP(march_stream, rf_stream_march(w->rays, w->marcher, w->grid, &long_steps, &w->batch, &samples,
                                   &RF_INIT(rf_march_result), queue))

CLOSING_STEP(close_rays, rf_stream_close(w->rays), rays)
CLOSING_STEP(close_views, rf_stream_close(w->views), views)
CLOSING_STEP(close_marcher, rf_marcher_close(w->marcher), marcher)
CLOSING_STEP(close_grid, (rf_grid_close(w->grid), free(w->saved_grid.bytes)), grid)
CLOSING_STEP(close_rig, rf_rig_close(w->rig), rig)
CLOSING_STEP(free_scratch, rf_device_free(w->device, w->scratch), scratch)
CLOSING_STEP(free_batch, rf_batch_free(w->device, &w->batch), batch.color)
enum { CLOSING_STEPS = 7 };

const workout_step workout_steps[] = {
    {"rf_device_query", query, NO_STREAM},
    {"rf_device_alloc", alloc_scratch, NO_STREAM},
    {"rf_batch_alloc", alloc_batch, NO_STREAM},
    {"rf_device_copy", copy_in, TAKES_STREAM},
    {"rf_stream_plan", plan_rays, NO_STREAM},
    {"rf_stream_open", open_patches, NO_STREAM},
    {"rf_stream_next", next_rays, TAKES_STREAM},
    {"rf_batch_copy", copy_colors_back, TAKES_STREAM},
    {"rf_stream_close", close_rays, NO_STREAM},
    {"rf_stream_open", open_rays, NO_STREAM},
    {"rf_stream_wait", wait_for_rays, NO_STREAM},
    {"rf_stream_set_cameras", repose_rays, TAKES_STREAM},
    {"rf_stream_save", save_place, NO_STREAM},
    {"rf_stream_seek", seek_rays, NO_STREAM},
    {"rf_stream_restore", restore_place, NO_STREAM},
    {"rf_stream_next", next_rays, TAKES_STREAM},
    {"rf_batch_copy", copy_colors_back, TAKES_STREAM},
    {"rf_rig_open", open_rig, USES_DEFAULT_STREAM},
    {"rf_rig_rays", rig_rays, TAKES_STREAM},
    {"rf_camera_rays", any_camera, TAKES_STREAM},
    {"rf_store_view_rays", jpeg_view, TAKES_STREAM},
    {"rf_batch_copy", copy_colors_back, TAKES_STREAM},
    {"rf_store_view_rays", levels_view, TAKES_STREAM},
    {"rf_stream_plan_views", plan_views, NO_STREAM},
    {"rf_stream_open_views", open_requested, NO_STREAM},
    {"rf_stream_request_views", request_views, NO_STREAM},
    {"rf_stream_select_view", select_view, NO_STREAM},
    {"rf_stream_next_view", take_view, TAKES_STREAM},
    {"rf_stream_resize_views", resize_views, NO_STREAM},
    {"rf_stream_set_cameras", repose_views, TAKES_STREAM},
    {"rf_stream_seek", seek_views, NO_STREAM},
    {"rf_stream_next_view", take_view, TAKES_STREAM},
    {"rf_batch_copy", copy_colors_back, TAKES_STREAM},
    {"rf_grid_open", open_grid, USES_DEFAULT_STREAM},
    {"rf_marcher_open", open_marcher, NO_STREAM},
    {"rf_stream_march", march_stream, TAKES_STREAM},
    {"rf_batch_copy", copy_colors_back, TAKES_STREAM},
    {"rf_march", march_rays, TAKES_STREAM},
    {"rf_intersect_box", clip_rays, TAKES_STREAM},
    {"rf_grid_begin_update", begin_update, TAKES_STREAM},
    {"rf_grid_get_points", get_points, TAKES_STREAM},
    {"rf_grid_put_densities", put_densities, TAKES_STREAM},
    {"rf_grid_end_update", end_update, TAKES_STREAM},
    {"rf_grid_mark_unseen", mark_unseen, TAKES_STREAM},
    {"rf_grid_get_info", count_cells, TAKES_STREAM},
    {"rf_grid_export", export_values, TAKES_STREAM},
    {"rf_grid_import", import_values, TAKES_STREAM},
    {"rf_grid_save", save_grid, TAKES_STREAM},
    {"rf_grid_restore", restore_grid, TAKES_STREAM},
    {"rf_stream_close", close_rays, NO_STREAM},
    {"rf_stream_close", close_views, NO_STREAM},
    {"rf_marcher_close", close_marcher, NO_STREAM},
    {"rf_grid_close", close_grid, NO_STREAM},
    {"rf_rig_close", close_rig, NO_STREAM},
    {"rf_device_free", free_scratch, NO_STREAM},
    {"rf_batch_free", free_batch, NO_STREAM},
};
const size_t workout_step_count = COUNT_OF(workout_steps);

rf_status run_workout(workout *w) {
    rf_status status = RF_OK;
    for (size_t i = 0; i < workout_step_count; i++)
        if (i >= workout_step_count - CLOSING_STEPS)
            (void)workout_steps[i].run(w);
        else if (status == RF_OK)
            status = workout_steps[i].run(w);
    return status;
}
