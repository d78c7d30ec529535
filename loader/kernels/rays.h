/* Kernels that make and clip rays outside a stream. */
#ifndef RF_KERNELS_RAYS_H
#define RF_KERNELS_RAYS_H

#include "geometry/box.h"
#include "geometry/ray.h"

/* The fields of a batch that are the same for all pixels of a view. */
typedef struct rf_image_fields {
    uint32_t index, number;
    float time;
} rf_image_fields;

typedef struct rf_rect_rays_args {
    rf_device_camera camera;
    rf_rect rect;
    rf_batch batch;
    rf_image_fields image;
} rf_rect_rays_args;

RF_SHARED void rf_rect_rays_kernel(const rf_rect_rays_args *args, uint64_t row) {
    const uint32_t x = args->rect.x + (uint32_t)row % args->rect.width;
    const uint32_t y = args->rect.y + (uint32_t)row / args->rect.width;
    rf_write_ray(&args->batch, row, &args->camera, x, y);
    if (args->batch.image_number)
        args->batch.image_number[row] = args->image.number;
    if (args->batch.time)
        args->batch.time[row] = args->image.time;
    if (args->batch.mask)
        args->batch.mask[row] = rf_pixel_has_ray(&args->camera, x, y);
}

typedef struct rf_chosen_rays_args {
    const rf_device_camera *cameras; /* with one more at the end, which has no rays */
    uint32_t camera_count;
    const uint32_t *image, *pixel;
    rf_batch batch;
} rf_chosen_rays_args;

RF_SHARED void rf_chosen_rays_kernel(const rf_chosen_rays_args *args, uint64_t row) {
    const rf_device_camera *camera = &args->cameras[RF_MIN(args->image[row], args->camera_count)];
    rf_write_ray(&args->batch, row, camera, args->pixel[2 * row], args->pixel[2 * row + 1]);
}

typedef struct rf_clip_rays_args {
    rf_rays rays;
    rf_box box;
    float *enter, *leave;
} rf_clip_rays_args;

RF_SHARED void rf_clip_rays_kernel(const rf_clip_rays_args *args, uint64_t index) {
    const size_t row = args->rays.first + index;
    rf_line line;
    float enter, leave;
    const bool hit = rf_load_line(&args->rays, row, 0, INFINITY, &line) &&
                     rf_clip_line(&line, &args->box, &enter, &leave);
    args->enter[row] = hit ? enter : 0;
    args->leave[row] = hit ? leave : 0;
}

#endif
