/* Saves and restores the state of a grid. */
#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "grid/grid.h"
#include "grid/saved.h"

#define MAGIC "RFGR"
#define VERSION 1

rf_status rf_grid_save(const rf_grid *grid, void *saved, size_t bytes, void *cuda_stream) {
    RF_REQUIRE(grid);
    RF_REQUIRE(saved);
    const uint64_t needed = rf_saved_grid_bytes(rf_grid_state_bytes(grid));
    const uint64_t checked = needed - sizeof(uint64_t);
    if (bytes != needed)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%zu bytes are not the size of this grid; give its saved_bytes, %" PRIu64,
                       bytes, needed);
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    rf_saved_shape shape = {.version = VERSION,
                            .box = grid->options.box,
                            .levels = grid->options.levels,
                            .bits_only = grid->options.bits_only};
    memcpy(shape.magic, MAGIC, sizeof shape.magic);
    memcpy(shape.resolution, grid->options.resolution, sizeof shape.resolution);
    memcpy(saved, &shape, sizeof shape);
    RF_TRY(rf_device_copy(grid->target.id, (uint8_t *)saved + sizeof shape, grid->memory,
                          rf_grid_state_bytes(grid), cuda_stream));
    const uint64_t checksum = rf_hash(saved, checked, 0);
    memcpy((uint8_t *)saved + checked, &checksum, sizeof checksum);
    return RF_OK;
}

static bool is_whole(const uint8_t *saved, size_t bytes) {
    uint64_t checksum;
    if (bytes < sizeof(rf_saved_shape) + sizeof checksum ||
        memcmp(saved, MAGIC, strlen(MAGIC)) != 0)
        return false;
    memcpy(&checksum, saved + bytes - sizeof checksum, sizeof checksum);
    return checksum == rf_hash(saved, bytes - sizeof checksum, 0);
}

static bool has_shape(const rf_grid_options *options, const rf_saved_shape *shape) {
    bool same = shape->levels == options->levels && shape->bits_only == options->bits_only;
    for (int axis = 0; axis < 3; axis++)
        same &= shape->resolution[axis] == options->resolution[axis] &&
                shape->box.min[axis] == options->box.min[axis] &&
                shape->box.max[axis] == options->box.max[axis];
    return same;
}

rf_status rf_grid_restore(rf_grid *grid, const void *saved, size_t bytes, void *cuda_stream) {
    RF_REQUIRE(grid);
    RF_REQUIRE(saved);
    if (!is_whole(saved, bytes))
        return RF_FAIL(RF_ERROR_DAMAGED, "the saved grid is damaged or cut short; give just the "
                                         "saved_bytes that rf_grid_save wrote");
    rf_saved_shape shape;
    memcpy(&shape, saved, sizeof shape);
    if (shape.version != VERSION)
        return RF_FAIL(RF_ERROR_UNSUPPORTED,
                       "the saved grid has version %u, which rayfeed %s lacks; upgrade it",
                       shape.version, rf_version());
    if (!has_shape(&grid->options, &shape) ||
        bytes != rf_saved_grid_bytes(rf_grid_state_bytes(grid)))
        return RF_FAIL(RF_ERROR_MISMATCH,
                       "the saved grid has %ux%ux%u cells, %u levels, bits_only %u and a box from "
                       "(%.9g, %.9g, %.9g) to (%.9g, %.9g, %.9g); open a grid like that",
                       shape.resolution[0], shape.resolution[1], shape.resolution[2], shape.levels,
                       shape.bits_only, shape.box.min[0], shape.box.min[1], shape.box.min[2],
                       shape.box.max[0], shape.box.max[1], shape.box.max[2]);
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    grid->updating = false;
    return rf_device_copy(grid->target.id, grid->memory, (const uint8_t *)saved + sizeof shape,
                          rf_grid_state_bytes(grid), cuda_stream);
}
