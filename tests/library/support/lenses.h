/* A camera for each lens, and its rays. */
#ifndef TESTS_LENSES_H
#define TESTS_LENSES_H

#include "rays.h"

enum { LENS_COUNT = RF_LENS_EQUIRECTANGULAR + 1 };

/* plain_camera(), with distortion that is typical of the lens. */
rf_camera lens_camera(rf_lens lens, uint32_t index, uint32_t width, uint32_t height);

/* For the whole view, on the device under test. */
rf_view_request view_request(const double *world_transform);

/* What rf_camera_rays gives. Fields that it does not write are full of CANARY. */
ray_list camera_rays(const rf_camera *camera, rf_view_request request);

bool has_direction(const ray_list *rays, size_t ray);

/* Turns, doubles and moves the world. */
extern const double test_transform[12];

#endif
