/* Cameras on a device, and the rays of pixels that the caller chooses. */
#include <stdlib.h>

#include "base/error.h"
#include "devices/batch.h"
#include "devices/device.h"

struct rf_rig {
    rf_target target;
    rf_device_camera *cameras;
    uint32_t count;
};

/* At the origin, with no pixel that has a ray. */
static const rf_device_camera blind_camera = {.lens = RF_LENS_FISHEYE, .cx = NAN, .cy = NAN};

static rf_status upload(rf_rig *rig, const rf_camera *cameras, const rf_world *world) {
    const size_t bytes = (rig->count + 1) * sizeof(rf_device_camera);
    RF_TRY(rf_device_alloc(rig->target.id, bytes, (void **)&rig->cameras));
    rf_device_camera *converted = malloc(bytes);
    if (!converted)
        return RF_OUT_OF_MEMORY("the cameras");
    for (uint32_t i = 0; i < rig->count; i++)
        converted[i] = rf_device_camera_of(&cameras[i], world);
    converted[rig->count] = blind_camera;
    const rf_status status = rf_device_copy(rig->target.id, rig->cameras, converted, bytes, NULL);
    free(converted);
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
    RF_REFUSE_GRAPH_CAPTURE(&target, NULL);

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
        rf_device_free(rig->target.id, rig->cameras);
    free(rig);
}

rf_status rf_rig_rays(const rf_rig *rig, size_t count, const rf_batch *batch, void *cuda_stream) {
    RF_REQUIRE(rig);
    rf_chosen_rays_args args = {.cameras = rig->cameras, .camera_count = rig->count};
    RF_TRY(rf_batch_read(&args.batch, batch, count));
    if (count && (!args.batch.image || !args.batch.pixel))
        return RF_FAIL(RF_ERROR_ARGUMENT, "rf_rig_rays needs a batch with image and pixel");
    RF_REFUSE_GRAPH_CAPTURE(&rig->target, cuda_stream);
    args.image = args.batch.image;
    args.pixel = args.batch.pixel;
    args.batch.image = args.batch.pixel = NULL;
    return RF_RUN(&rig->target, chosen_rays, &args, count, cuda_stream);
}
