/* The camera of a view once it is resized or downscaled, undistorted and cropped. */
#ifndef RF_VIEWS_FRAMING_H
#define RF_VIEWS_FRAMING_H

#include "devices/device.h"
#include "geometry/camera.h"
#include "views/style.h"

typedef struct rf_framing {
    rf_view_style style;
    /* In the dataset's world. Downscaling and undistorting sample `resized`, which has the stored
     * size if there is no resize. */
    rf_camera stored, resized, whole;
    rf_block block;
    bool undistort; /* false where there is nothing to undo */
    rf_warp warp;   /* of kind RF_NO_WARP unless it undistorts as OpenCV does */
    rf_rect rect;   /* of `whole`; at first all of it */
} rf_framing;

/* Whether undistorting has anything to undo. */
bool rf_camera_distorts(const rf_camera *camera);

/* Fails if the style gives this camera no view: a side of 0 or past the limits, or a lens that
 * cannot be undistorted in that way. */
rf_status rf_framing_check(const rf_camera *stored, const rf_view_style *style);

/* For a camera that passes that check. For another, it leaves out the step that fails. */
rf_framing rf_framing_of(const rf_camera *stored, const rf_view_style *style);

/* rf_framing_check and rf_framing_of in one call. */
rf_status rf_framing_init(rf_framing *framing, const rf_camera *stored, const rf_view_style *style);

RF_SHARED bool rf_framing_resizes(const rf_framing *framing) {
    return framing->resized.width != framing->stored.width ||
           framing->resized.height != framing->stored.height;
}

RF_SHARED bool rf_framing_downscales(const rf_framing *framing) {
    return framing->block.width * framing->block.height > 1;
}

rf_view_info rf_framing_info(const rf_framing *framing, const rf_world *world, uint32_t image);

/* Queues the kernel that writes the rays, if the batch asks for any. */
rf_status rf_framing_queue_rays(const rf_framing *framing, const rf_world *world,
                                rf_image_fields image, const rf_target *target,
                                const rf_batch *batch, void *queue);

#endif
