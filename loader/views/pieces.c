#include "views/pieces.h"

#include "views/undistortion.h"

#define PROBE_PITCH_PX 16
#define MARGIN_PX 3 /* for the filter, and for an edge's curve between its probes */
#define LARGEST_SLOT_BYTES ((RF_PLANES + 1) * RF_SLOT_PLANE_BYTES) /* all planes and a mask */
#define SCRATCH_ALIGNMENT 16

/* Thinner rows than this many stored pixels would need the same tiles over and over. */
#define THINNEST_ROW_PX 128

/* The stretch from `low` to `high`, on an axis with so many pixels. */
static void clip(float low, float high, uint32_t pixels, uint32_t *first, uint32_t *count) {
    const float last = (float)(pixels - 1);
    *first = (uint32_t)fminf(fmaxf(low, 0), last);
    *count = (uint32_t)fminf(fmaxf(high, 0), last) - *first + 1;
}

static rf_extent undistorted_extent(const rf_framing *framing, rf_rect piece) {
    const rf_block block = framing->block;
    if (framing->warp.kind == RF_NO_WARP) {
        const rf_device_camera lens = rf_device_camera_of(&framing->resized, &rf_same_world);
        const uint32_t longer_px = RF_MAX(piece.width * block.width, piece.height * block.height);
        return rf_project_outline(&lens, &framing->whole, piece, longer_px / PROBE_PITCH_PX + 2);
    }
    if (piece.width == framing->whole.width && piece.height == framing->whole.height)
        return (rf_extent){-INFINITY, -INFINITY, INFINITY, INFINITY};
    const rf_extent landed = rf_warp_extent(&framing->warp, piece);
    const float across = (float)block.width, down = (float)block.height;
    return (rf_extent){(landed.left - 1) * across, (landed.top - 1) * down,
                       (landed.right + 2) * across, (landed.bottom + 2) * down};
}

/* The pixels of the resized image that a piece is made from. */
static rf_rect cutout_of(const rf_framing *framing, rf_rect piece) {
    const rf_block block = framing->block;
    if (!framing->undistort)
        return (rf_rect){piece.x * block.width, piece.y * block.height, piece.width * block.width,
                         piece.height * block.height};
    const rf_extent needed = undistorted_extent(framing, piece);
    rf_rect cutout;
    clip(needed.left - MARGIN_PX, needed.right + MARGIN_PX, framing->resized.width, &cutout.x,
         &cutout.width);
    clip(needed.top - MARGIN_PX, needed.bottom + MARGIN_PX, framing->resized.height, &cutout.y,
         &cutout.height);
    return cutout;
}

/* No filter changes an axis that keeps its length, so that gets the box, which has one tap. */
static rf_resize_axis axis_of(uint32_t stored, uint32_t resized, rf_filter filter, uint32_t first,
                              uint32_t count) {
    return (rf_resize_axis){.stored = stored,
                            .resized = resized,
                            .filter = stored == resized ? RF_FILTER_BOX : filter,
                            .first = first,
                            .count = count};
}

static uint64_t reserve(rf_scratch_plan *plan, uint64_t bytes) {
    const uint64_t offset = plan->bytes;
    plan->bytes += rf_round_up(bytes, SCRATCH_ALIGNMENT);
    return offset;
}

rf_scratch_plan rf_plan_scratch(const rf_framing *framing, rf_rect piece) {
    const rf_camera *stored = &framing->stored, *resized = &framing->resized;
    const rf_filter filter = framing->style.resize.filter;
    const rf_rect cutout = cutout_of(framing, piece);
    rf_scratch_plan plan = {
        .cutout = cutout,
        .across = axis_of(stored->width, resized->width, filter, cutout.x, cutout.width),
        .down = axis_of(stored->height, resized->height, filter, cutout.y, cutout.height)};
    if (!rf_framing_resizes(framing))
        return plan;
    for (int i = 0; i < 2; i++) {
        const rf_resize_axis *axis = i ? &plan.down : &plan.across;
        plan.spans[i] = reserve(&plan, axis->count * sizeof *axis->spans);
        plan.weights[i] = reserve(&plan, sizeof *axis->weights * axis->count * rf_most_taps(axis));
    }
    if (framing->undistort) {
        const uint32_t given = framing->style.slot_bytes;
        const uint64_t slot_bytes = rf_cutout_slot_bytes(given ? given : LARGEST_SLOT_BYTES);
        const uint64_t pixels = (uint64_t)cutout.width * cutout.height;
        plan.cutout_slots = reserve(&plan, rf_divide_up(pixels, RF_SLOT_PLANE_BYTES) * slot_bytes);
    }
    return plan;
}

static void span_tiles(const rf_resize_axis *axis, uint32_t *first, uint32_t *count) {
    const rf_span low = rf_span_of(axis, axis->first);
    const rf_span high = rf_span_of(axis, axis->first + axis->count - 1);
    *first = RF_MIN(low.first, low.centre) / RF_SLOT_SIDE;
    *count = RF_MAX(high.end - 1, high.centre) / RF_SLOT_SIDE - *first + 1;
}

static rf_rect tiles_of(const rf_scratch_plan *plan) {
    rf_rect tiles;
    span_tiles(&plan->across, &tiles.x, &tiles.width);
    span_tiles(&plan->down, &tiles.y, &tiles.height);
    return tiles;
}

rf_rect rf_framing_tiles(const rf_framing *framing, rf_rect piece) {
    const rf_scratch_plan plan = rf_plan_scratch(framing, piece);
    return tiles_of(&plan);
}

uint64_t rf_framing_scratch_bytes(const rf_framing *framing, rf_rect piece) {
    return rf_framing_resizes(framing) ? rf_plan_scratch(framing, piece).bytes : 0;
}

rf_rect rf_piece_at(const rf_pieces *pieces, uint32_t index) {
    const rf_rect all = pieces->rect;
    const uint32_t column = index % pieces->columns, row = index / pieces->columns;
    const uint32_t left = column * all.width / pieces->columns,
                   top = row * all.height / pieces->rows;
    return (rf_rect){all.x + left, all.y + top, (column + 1) * all.width / pieces->columns - left,
                     (row + 1) * all.height / pieces->rows - top};
}

static bool all_fit(const rf_framing *framing, const rf_pieces *pieces, uint32_t most_tiles,
                    uint64_t scratch_bytes) {
    for (uint32_t i = 0; i < pieces->count; i++) {
        const rf_scratch_plan plan = rf_plan_scratch(framing, rf_piece_at(pieces, i));
        const rf_rect tiles = tiles_of(&plan);
        if (tiles.width * tiles.height > most_tiles || plan.bytes > scratch_bytes)
            return false;
    }
    return true;
}

/* The most rows to try with so many columns. Pieces stay THINNEST_ROW_PX high, or square if they
 * are narrower than that. */
static uint32_t most_rows(const rf_framing *framing, uint32_t columns) {
    const rf_rect rect = framing->rect;
    const double width_px = (double)rect.width * framing->stored.width / framing->whole.width;
    const double height_px = (double)rect.height * framing->stored.height / framing->whole.height;
    const double rows = ceil(height_px / fmin(width_px / columns, THINNEST_ROW_PX));
    return columns == rect.width ? rect.height : (uint32_t)fmin(rows, rect.height);
}

/* The next count to try. It grows by an eighth, but does not skip `last`. */
static uint32_t next_count(uint32_t count, uint32_t last) {
    return count == last ? last + 1 : RF_MIN(count + count / 8 + 1, last);
}

bool rf_cut_into_pieces(const rf_framing *framing, uint32_t most_tiles, uint64_t scratch_bytes,
                        rf_pieces *pieces) {
    const rf_rect rect = framing->rect;
    for (uint32_t columns = 1; columns <= rect.width; columns = next_count(columns, rect.width)) {
        const uint32_t last = most_rows(framing, columns);
        for (uint32_t rows = 1; rows <= last; rows = next_count(rows, last)) {
            *pieces = (rf_pieces){rect, columns, rows, columns * rows};
            if (all_fit(framing, pieces, most_tiles, scratch_bytes))
                return true;
        }
    }
    return false;
}
