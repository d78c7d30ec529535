/* What a store tells of itself without decoding a pixel. */
#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "store/planes.h"
#include "store/store.h"

static uint64_t covered_pixels(const rf_disk_tile *tiles, uint32_t count, rf_coverage coverage) {
    uint64_t pixels = 0;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t level = 0; level < RF_LEVELS; level++)
            pixels += tiles[i].count[coverage][level];
    return pixels;
}

static void suggest_transform(const rf_store *store, double transform[3][4]) {
    double centre[3], radius = 0;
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
        centre[axis] = (low + high) / 2;
        radius = fmax(radius, (high - low) / 2);
    }
    const double scale = radius > 1e-12 ? 1 / radius : 1;
    for (int axis = 0; axis < 3; axis++) {
        transform[axis][axis] = scale;
        transform[axis][3] = 0 - scale * centre[axis];
    }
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
    };
    for (uint32_t i = 0; i < store->image_count; i++)
        ours.pixel_count +=
            (uint64_t)store->images[i].camera.width * store->images[i].camera.height;
    suggest_transform(store, ours.normalizing_transform);
    return RF_WRITE_STRUCT(rf_store_info, info, &ours);
}

rf_status rf_store_get_scene(const rf_store *store, rf_scene *scene) {
    RF_REQUIRE(store);
    RF_REQUIRE(scene);
    const rf_disk_scene *record = store->scene;
    rf_scene ours = {.has_bounds = (record->flags & RF_SCENE_HAS_BOUNDS) != 0,
                     .has_background = (record->flags & RF_SCENE_HAS_BACKGROUND) != 0};
    memcpy(ours.bounds_min, record->bounds_min, sizeof ours.bounds_min);
    memcpy(ours.bounds_max, record->bounds_max, sizeof ours.bounds_max);
    memcpy(ours.background, record->background, sizeof ours.background);
    memcpy(ours.source, record->source, sizeof ours.source - 1);
    return RF_WRITE_STRUCT(rf_scene, scene, &ours);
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
        .bits = format.bits,
        .depth_type = format.depth_type,
        .depth_scale = record->depth_scale,
        .near = record->near,
        .far = record->far,
        .time = record->time,
        .has_time = (record->flags & RF_IMAGE_HAS_TIME) != 0,
        .source_tag = record->source_tag,
        .usable_pixels = covered_pixels(tiles, tile_count, RF_COVER_USABLE),
    };
    ours.has_mask = ours.usable_pixels < covered_pixels(tiles, tile_count, RF_COVER_WITH_RAY);
    for (uint32_t i = 0; i < tile_count; i++)
        ours.stored_bytes += tiles[i].level_end[RF_LEVELS - 1];
    return RF_WRITE_STRUCT(rf_image, image, &ours);
}

rf_view rf_store_view(const rf_store *store, uint32_t image, const rf_world *world) {
    rf_view view = rf_view_of(&store->images[image].camera, world);
    view.image = image;
    view.depth_scale = (float)(world->scale * store->images[image].depth_scale);
    return view;
}
