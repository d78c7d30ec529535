#include "store/points.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "store/store.h"

#define POSITION_BYTES (3 * sizeof(double))
#define COLOR_BYTES 3

/* UINT64_MAX if that is past the limit. */
static uint64_t section_bytes(uint64_t count, uint64_t track_length) {
    if (count > RF_MAX_POINT_BYTES || track_length > RF_MAX_POINT_BYTES)
        return UINT64_MAX;
    const uint64_t bytes = count * (POSITION_BYTES + COLOR_BYTES) + (count + 1) * sizeof(uint64_t) +
                           track_length * sizeof(uint32_t);
    return bytes <= RF_MAX_POINT_BYTES ? bytes : UINT64_MAX;
}

static rf_status check_points(const rf_points *points) {
    if (points->count && (!points->position || !points->color))
        return RF_FAIL(RF_ERROR_ARGUMENT, "rf_points needs both position and color");
    for (uint64_t i = 0; i < 3 * points->count; i++)
        if (!isfinite(points->position[i]))
            return RF_FAIL(RF_ERROR_ARGUMENT, "point %" PRIu64 " is not finite; leave it out",
                           i / 3);
    for (uint64_t i = 0; points->track_start && i <= points->count; i++)
        if (i ? points->track_start[i] < points->track_start[i - 1] : points->track_start[0] != 0)
            return RF_FAIL(RF_ERROR_ARGUMENT, "rf_points.track_start must rise from 0");
    if (points->track_start && points->track_start[points->count] && !points->track_image)
        return RF_FAIL(RF_ERROR_ARGUMENT, "rf_points has track_start but no track_image");
    return RF_OK;
}

rf_status rf_points_pack(const rf_points *points, rf_buffer *section) {
    const uint64_t count = points->count;
    const bool tracked = points->track_start && section_bytes(count, 0) != UINT64_MAX;
    const uint64_t track_length = tracked ? points->track_start[count] : 0;
    const uint64_t bytes = section_bytes(count, track_length);
    if (bytes == UINT64_MAX)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%" PRIu64 " points and their tracks take more than 16 GiB; thin them out",
                       count);
    RF_TRY(check_points(points));
    RF_TRY(rf_buffer_reserve(section, bytes));

    section->length = 0;
    RF_TRY(rf_buffer_append(section, points->position, count * POSITION_BYTES));
    for (uint64_t i = 0; i <= count; i++) {
        const uint64_t start = tracked ? points->track_start[i] : 0;
        RF_TRY(rf_buffer_append(section, &start, sizeof start));
    }
    RF_TRY(rf_buffer_append(section, points->track_image, track_length * sizeof(uint32_t)));
    return rf_buffer_append(section, points->color, count * COLOR_BYTES);
}

/* The section must have been checked. */
static rf_points point_into(const uint8_t *section, uint64_t count) {
    rf_points points = RF_INIT(rf_points);
    points.count = count;
    points.position = (const double *)section;
    points.track_start = (const uint64_t *)(section + count * POSITION_BYTES);
    points.track_image = (const uint32_t *)(points.track_start + count + 1);
    points.color = (const uint8_t *)(points.track_image + points.track_start[count]);
    return points;
}

bool rf_points_unpack(const uint8_t *section, uint64_t bytes, uint64_t count, uint32_t image_count,
                      rf_points *points) {
    if (bytes < section_bytes(count, 0))
        return false;
    uint64_t track_length;
    memcpy(&track_length, section + count * (POSITION_BYTES + sizeof(uint64_t)),
           sizeof track_length);
    if (bytes != section_bytes(count, track_length))
        return false;
    *points = point_into(section, count);
    for (uint64_t i = 0; i < track_length; i++)
        if (points->track_image[i] >= image_count)
            return false;
    return check_points(points) == RF_OK;
}

static rf_status load_points(rf_store *store) {
    void *section;
    uint64_t bytes;
    rf_points points;
    RF_TRY(rf_store_read_section(store, RF_SECTION_POINTS, RF_MAX_POINT_BYTES, &section, &bytes));
    if (!rf_points_unpack(section, bytes, store->scene->point_count, store->image_count, &points)) {
        free(section);
        return RF_DAMAGED(store, "its %s do not add up", "sparse points");
    }
    store->points = section;
    return RF_OK;
}

rf_status rf_store_get_points(rf_store *store, rf_points *points) {
    RF_REQUIRE(store);
    RF_REQUIRE(points);
    (void)pthread_mutex_lock(&store->points_lock);
    const rf_status status = store->points ? RF_OK : load_points(store);
    (void)pthread_mutex_unlock(&store->points_lock);
    RF_TRY(status);
    const rf_points loaded = point_into(store->points, store->scene->point_count);
    return RF_WRITE_STRUCT(rf_points, points, &loaded);
}
