/* The camera of a view once it is downscaled, undistorted and cropped, and the tiles behind it. */
#ifndef RF_VIEWS_FRAMING_H
#define RF_VIEWS_FRAMING_H

#include "devices/device.h"
#include "geometry/camera.h"

typedef struct rf_framing {
    rf_camera stored, whole; /* before and after, in the dataset's world */
    rf_block block;
    bool undistort; /* false where there is nothing to undo */
    rf_rect rect;   /* of `whole`; at first all of it */
} rf_framing;

/* Turns a downscale of 0 into 1. */
rf_status rf_downscale_check(uint32_t *downscale);
rf_status rf_background_check(const rf_background *background);

rf_framing rf_framing_of(const rf_camera *stored, uint32_t downscale, bool undistort);

/* The columns and rows of the tiles that the rectangle is made from. It must not be empty. */
rf_rect rf_framing_tiles(const rf_framing *framing);

rf_view_info rf_framing_info(const rf_framing *framing, const rf_world *world, uint32_t image);

/* For the kernel that writes the rays, if the batch asks for any. */
rf_status rf_framing_queue_rays(const rf_framing *framing, const rf_world *world, uint32_t image,
                                const rf_target *target, const rf_batch *batch, void *queue);

/* All that follows from the framing; the slots, backdrop and batch are left to set. */
rf_view_pixels_args rf_framing_pixels(const rf_framing *framing);

#endif
