#include "store/scene.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "geometry/camera.h"

static bool is_interval(double low, double high) {
    return isfinite(low) && isfinite(high) && low <= high;
}

static bool is_intensity(double value) {
    return value >= 0 && value <= 1;
}

static bool is_invertible(const double m[3][4]) {
    return isnormal(rf_determinant(m)) && isfinite(m[0][3] + m[1][3] + m[2][3]);
}

static rf_status pack_world(const char *path, const rf_scene *scene, rf_disk_world *world) {
    if (scene->orientation > RF_ORIENTATION_PCA)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the scene's orientation is %u; give an rf_orientation", path,
                       scene->orientation);
    *world = (rf_disk_world){.orientation = scene->orientation};
    if (!scene->has_to_original)
        return RF_OK;
    if (!is_invertible(scene->to_original))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the scene's to_original must be finite and invertible", path);
    world->flags = RF_WORLD_HAS_TO_ORIGINAL;
    memcpy(world->to_original, scene->to_original, sizeof world->to_original);
    return RF_OK;
}

rf_status rf_scene_pack(const char *path, const rf_scene *scene, rf_disk_scene *record,
                        rf_disk_world *world) {
    rf_scene given;
    RF_TRY(RF_READ_STRUCT(rf_scene, &given, scene));
    *record = (rf_disk_scene){0};
    for (int axis = 0; given.has_bounds && axis < 3; axis++) {
        const double low = given.bounds_min[axis], high = given.bounds_max[axis];
        if (!is_interval(low, high))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "%s: the scene's bounds run from %g to %g; they must be finite and rise",
                           path, low, high);
        record->bounds_min[axis] = low;
        record->bounds_max[axis] = high;
        record->flags |= RF_SCENE_HAS_BOUNDS;
    }
    for (int channel = 0; given.has_background && channel < 3; channel++) {
        if (!is_intensity(given.background[channel]))
            return RF_FAIL(RF_ERROR_ARGUMENT, "%s: the background holds %g; it must be from 0 to 1",
                           path, given.background[channel]);
        record->background[channel] = given.background[channel];
        record->flags |= RF_SCENE_HAS_BACKGROUND;
    }
    memcpy(record->source, given.source, strnlen(given.source, sizeof record->source - 1));
    return pack_world(path, &given, world);
}

/* A later release may have made the section longer, and may know more orientations. */
static rf_status read_world(rf_store *store) {
    if (!rf_store_find_section(store, RF_SECTION_WORLD))
        return RF_OK;
    void *section;
    uint64_t bytes;
    RF_TRY(rf_store_read_section(store, RF_SECTION_WORLD, RF_MAX_WORLD_BYTES, &section, &bytes));
    memcpy(&store->world, section, RF_MIN(bytes, sizeof store->world));
    free(section);
    if (bytes < sizeof store->world)
        return RF_DAMAGED(store, "its table of %s is too short", "world");
    if (store->world.orientation > RF_ORIENTATION_PCA)
        store->world.orientation = RF_ORIENTATION_UNSTATED;
    return RF_OK;
}

static bool scene_makes_sense(const rf_store *store) {
    const rf_disk_scene *scene = store->scene;
    bool sound =
        !(store->world.flags & RF_WORLD_HAS_TO_ORIGINAL) || is_invertible(store->world.to_original);
    for (int i = 0; i < 3; i++) {
        if (scene->flags & RF_SCENE_HAS_BOUNDS)
            sound &= is_interval(scene->bounds_min[i], scene->bounds_max[i]);
        if (scene->flags & RF_SCENE_HAS_BACKGROUND)
            sound &= is_intensity(scene->background[i]);
    }
    return sound;
}

rf_status rf_store_read_scene(rf_store *store) {
    RF_TRY(rf_store_read_table(store, RF_SECTION_SCENE, sizeof *store->scene, 1, 1,
                               (void **)&store->scene, NULL));
    RF_TRY(read_world(store));
    return scene_makes_sense(store) ? RF_OK : RF_DAMAGED(store, "its %s makes no sense", "scene");
}

rf_status rf_store_get_scene(const rf_store *store, rf_scene *scene) {
    RF_REQUIRE(store);
    RF_REQUIRE(scene);
    const rf_disk_scene *record = store->scene;
    rf_scene ours = {.has_bounds = (record->flags & RF_SCENE_HAS_BOUNDS) != 0,
                     .has_background = (record->flags & RF_SCENE_HAS_BACKGROUND) != 0,
                     .orientation = store->world.orientation,
                     .has_to_original = (store->world.flags & RF_WORLD_HAS_TO_ORIGINAL) != 0,
                     .to_original = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    memcpy(ours.bounds_min, record->bounds_min, sizeof ours.bounds_min);
    memcpy(ours.bounds_max, record->bounds_max, sizeof ours.bounds_max);
    memcpy(ours.background, record->background, sizeof ours.background);
    memcpy(ours.source, record->source, sizeof ours.source - 1);
    if (ours.has_to_original)
        memcpy(ours.to_original, store->world.to_original, sizeof ours.to_original);
    return RF_WRITE_STRUCT(rf_scene, scene, &ours);
}
