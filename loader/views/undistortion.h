/* The camera that a view gets when it is undistorted, and where its pixels come from. */
#ifndef RF_VIEWS_UNDISTORTION_H
#define RF_VIEWS_UNDISTORTION_H

#include "geometry/camera.h"
#include "geometry/warp.h"

typedef struct rf_extent {
    float left, top, right, bottom;
} rf_extent;

/* Where the outline of a rectangle of a pinhole camera lands through a lens. Infinite if any of it
 * lands nowhere. */
rf_extent rf_project_outline(const rf_device_camera *lens, const rf_camera *pinhole, rf_rect rect,
                             uint32_t probes);

/* A pinhole with the size and principal point of `scaled`, and no empty border. `seen` is the same
 * camera at the size that is sampled. */
rf_camera rf_same_size_pinhole(const rf_camera *scaled, const rf_camera *seen);

/* The pinhole of the same size that keeps the most of the view, for a lens that OpenCV lacks. False
 * if the border of the image is not all in front of the camera. */
bool rf_widest_pinhole(const rf_camera *camera, rf_camera *pinhole);

/* Whether OpenCV has the camera's lens, and the trainers would undistort it in this way. */
bool rf_has_warp(const rf_camera *camera, rf_undistortion undistortion);

/* For such a camera. False if it leaves no view. */
bool rf_warp_of(const rf_camera *camera, rf_undistortion undistortion, rf_warp *warp,
                rf_camera *undistorted);

/* Bounds where all the pixels of a rectangle land in the image, even if the lens folds there. */
rf_extent rf_warp_extent(const rf_warp *warp, rf_rect rect);

#endif
