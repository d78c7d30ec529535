/* Cameras on a device, and the rays of pixels that the caller chooses. */
#include <stdlib.h>

#include "base/error.h"
#include "devices/batch.h"
#include "devices/device.h"

struct rf_rig {
    rf_target target;
    rf_view *views;
    uint32_t count;
};

/* At the origin, with no pixel that has a ray. */
static const rf_view blind_view = {.lens = RF_LENS_FISHEYE, .cx = NAN, .cy = NAN};

static rf_status upload(rf_rig *rig, const rf_camera *cameras, const rf_world *world) {
    const size_t bytes = (rig->count + 1) * sizeof(rf_view);
    RF_TRY(rf_device_alloc(rig->target.id, bytes, (void **)&rig->views));
    rf_view *views = malloc(bytes);
    if (!views)
        return RF_OUT_OF_MEMORY("the cameras");
    for (uint32_t i = 0; i < rig->count; i++)
        views[i] = rf_view_of(&cameras[i], world);
    views[rig->count] = blind_view;
    const rf_status status = rf_device_copy(rig->target.id, rig->views, views, bytes, NULL);
    free(views);
    return status;
}

rf_status rf_rig_open(rf_device device, const rf_camera *cameras, uint32_t count,
                      const double *world_transform, rf_rig **rig) {
    RF_REQUIRE(rig);
    *rig = NULL;
    rf_world world;
    rf_target target;
    RF_TRY(rf_cameras_check(cameras, count));
    RF_TRY(rf_world_init(&world, world_transform));
    RF_TRY(rf_target_find(device, &target));

    rf_rig *made = malloc(sizeof *made);
    if (!made)
        return RF_OUT_OF_MEMORY("a rig");
    *made = (rf_rig){.target = target, .count = count};
    const rf_status status = upload(made, cameras, &world);
    if (status == RF_OK)
        *rig = made;
    else
        rf_rig_close(made);
    return status;
}

void rf_rig_close(rf_rig *rig) {
    if (rig)
        rf_device_free(rig->target.id, rig->views);
    free(rig);
}

rf_status rf_rig_rays(const rf_rig *rig, size_t count, const rf_batch *batch, void *cuda_stream) {
    RF_REQUIRE(rig);
    rf_chosen_rays_args args = {.views = rig->views, .view_count = rig->count};
    RF_TRY(rf_batch_read(&args.batch, batch, count));
    if (count && (!args.batch.image || !args.batch.pixel))
        return RF_FAIL(RF_ERROR_ARGUMENT, "rf_rig_rays needs a batch with image and pixel");
    args.image = args.batch.image;
    args.pixel = args.batch.pixel;
    args.batch.image = args.batch.pixel = NULL;
    return RF_RUN(&rig->target, chosen_rays, &args, count, cuda_stream);
}
