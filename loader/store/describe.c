/* Describes a store and its images from the tables alone. */
#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "store/floats.h"

static uint64_t covered_pixels(const rf_disk_tile *tiles, uint32_t count, rf_coverage coverage) {
    uint64_t pixels = 0;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t level = 0; level < RF_LEVELS; level++)
            pixels += tiles[i].count[coverage][level];
    return pixels;
}

/* The scene's bounds, or else the box around the cameras. */
typedef struct extent {
    double centre[3], half[3];
} extent;

static extent extent_of(const rf_store *store) {
    extent box;
    for (int axis = 0; axis < 3; axis++) {
        double low = store->scene->bounds_min[axis], high = store->scene->bounds_max[axis];
        if (!(store->scene->flags & RF_SCENE_HAS_BOUNDS)) {
            low = INFINITY;
            high = -INFINITY;
            for (uint32_t i = 0; i < store->image_count; i++) {
                low = fmin(low, store->images[i].camera.camera_to_world[axis][3]);
                high = fmax(high, store->images[i].camera.camera_to_world[axis][3]);
            }
        }
        box.centre[axis] = (low + high) / 2;
        box.half[axis] = (high - low) / 2;
    }
    return box;
}

/* `size` is the scene's size divided by that of the box or sphere that it is to fill. A single
 * point is not scaled. */
static void move_and_scale(const extent *scene, double size, const double to[3],
                           double transform[3][4]) {
    const double scale = size > 1e-12 ? 1 / size : 1;
    memset(transform, 0, sizeof(double[3][4]));
    for (int axis = 0; axis < 3; axis++) {
        transform[axis][axis] = scale;
        transform[axis][3] = to[axis] - scale * scene->centre[axis];
    }
}

rf_status rf_store_fit_box(const rf_store *store, const rf_box *box, double transform[3][4]) {
    RF_REQUIRE(store);
    RF_REQUIRE(box);
    RF_REQUIRE(transform);
    const extent scene = extent_of(store);
    double centre[3], size = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double low = box->min[axis], high = box->max[axis];
        if (!(low < high && isfinite(high - low)))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the box runs from %g to %g; it must be finite and rise", low, high);
        centre[axis] = (low + high) / 2;
        size = fmax(size, 2 * scene.half[axis] / (high - low));
    }
    move_and_scale(&scene, size, centre, transform);
    return RF_OK;
}

rf_status rf_store_fit_sphere(const rf_store *store, const double center[3], double radius,
                              double transform[3][4]) {
    RF_REQUIRE(store);
    RF_REQUIRE(center);
    RF_REQUIRE(transform);
    if (!(radius > 0 && isfinite(radius + center[0] + center[1] + center[2])))
        return RF_FAIL(RF_ERROR_ARGUMENT, "the sphere needs a finite centre and a positive radius");
    const extent scene = extent_of(store);
    const double half_diagonal = hypot(hypot(scene.half[0], scene.half[1]), scene.half[2]);
    move_and_scale(&scene, half_diagonal / radius, center, transform);
    return RF_OK;
}

rf_status rf_store_get_info(const rf_store *store, rf_store_info *info) {
    RF_REQUIRE(store);
    RF_REQUIRE(info);
    rf_store_info ours = {
        .format_version = store->header.version,
        .image_count = store->image_count,
        .id = store->header.directory_hash,
        .file_bytes = store->header.file_bytes,
        .usable_pixels = covered_pixels(store->tiles, store->tile_count, RF_COVER_USABLE),
        .point_count = store->scene->point_count,
        .layer_count = store->layer_count,
    };
    for (uint32_t i = 0; i < store->image_count; i++)
        ours.pixel_count +=
            (uint64_t)store->images[i].camera.width * store->images[i].camera.height;
    RF_TRY(rf_store_fit_box(store, &(rf_box){{-1, -1, -1}, {1, 1, 1}}, ours.normalizing_transform));
    return RF_WRITE_STRUCT(rf_store_info, info, &ours);
}

rf_status rf_store_get_image(const rf_store *store, uint32_t index, rf_image *image) {
    RF_TRY(rf_store_require_image(store, index, false));
    RF_REQUIRE(image);
    const rf_disk_image *record = &store->images[index];
    const rf_disk_tile *tiles = &store->tiles[record->first_tile];
    const uint32_t tile_count = rf_image_tile_count(record);
    rf_sample_format format;
    (void)rf_sample_format_of(record->planes, &format);
    rf_image ours = {
        .name = rf_image_name(store, record),
        .camera = record->camera,
        .split = record->split,
        .channels = format.channels,
        .bits = 8 * rf_sample_bytes(format.color_type),
        .is_float = rf_sample_is_float(format.color_type),
        .is_premultiplied = rf_is_premultiplied(record),
        .nonfinite_pixels = rf_store_nonfinite_pixels(store, index),
        .depth_type = format.depth_type,
        .depth_scale = record->depth_scale,
        .near = record->near,
        .far = record->far,
        .time = record->time,
        .has_time = (record->flags & RF_IMAGE_HAS_TIME) != 0,
        .source_tag = record->source_tag,
        .codec = record->codec,
        .usable_pixels = covered_pixels(tiles, tile_count, RF_COVER_USABLE),
    };
    ours.has_mask = ours.usable_pixels < covered_pixels(tiles, tile_count, RF_COVER_WITH_RAY);
    for (uint32_t i = 0; i < tile_count; i++)
        ours.stored_bytes += tiles[i].level_end[RF_LEVELS - 1];
    return RF_WRITE_STRUCT(rf_image, image, &ours);
}
