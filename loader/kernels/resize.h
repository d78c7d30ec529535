/* The kernel that resizes decoded tiles as Pillow does: along the rows, rounding to the image's own
 * bits, and then along the columns. A team makes one panel of the result, and keeps what lies
 * between the two passes in its working memory. */
#ifndef RF_KERNELS_RESIZE_H
#define RF_KERNELS_RESIZE_H

#include "format/format.h"
#include "kernels/canvas.h"
#include "kernels/mosaic.h"
#include "kernels/team.h"
#include "kernels/weights.h"

#define RF_PANEL_WIDTH 32
#define RF_PANEL_HEIGHT 16
#define RF_RESIZE_TEAM_LANES 256
#define RF_HELD_ROWS 64 /* of the stored image; a panel that needs more takes several rounds */
#define RF_LANE_ROWS 4  /* that a lane filters together, with the same weights */

typedef struct rf_resize_args {
    rf_mosaic mosaic;
    rf_resize_axis across, down; /* with their weights */
    bool premultiplies;
    /* The result goes to the slots of `cutout` if these are given, and otherwise to the canvas. */
    uint8_t *cutout_slots;
    rf_mosaic cutout;
    rf_canvas canvas;
} rf_resize_args;

typedef struct rf_sums {
    int64_t channel[4];
} rf_sums;

typedef struct rf_resizer {
    uint64_t rows[RF_HELD_ROWS][RF_PANEL_WIDTH]; /* four samples of 16 bits */
    bool row_usable[RF_HELD_ROWS][RF_PANEL_WIDTH];
    /* Partial results, for the pixels whose filter reaches into the next round. */
    rf_sums sums[RF_PANEL_HEIGHT][RF_PANEL_WIDTH];
    bool usable[RF_PANEL_HEIGHT][RF_PANEL_WIDTH];
} rf_resizer;

/* The functions below take this as the constant `is_rgb`, so that the usual kind of image gets code
 * of its own, with 32-bit sums and its planes at known offsets. */
RF_SHARED bool rf_is_8_bit_rgb(const rf_slot_layout *layout) {
    return !layout->has_alpha && layout->color_type == RF_SAMPLE_U8 &&
           layout->color[0][0] != layout->color[2][0];
}

RF_TEAM rf_sums rf_rounding_sums(void) {
    const int64_t half = 1 << (RF_WEIGHT_BITS - 1);
    const rf_sums sums = {{half, half, half, half}};
    return sums;
}

RF_TEAM void rf_add_weighted(rf_sums *sums, rf_samples4 samples, int32_t weight, bool is_rgb) {
    for (uint32_t channel = 0; channel < (is_rgb ? 3U : 4U); channel++) {
        const int64_t sum = sums->channel[channel];
        const int32_t sample = (int32_t)samples.channel[channel];
        sums->channel[channel] =
            is_rgb ? (int32_t)sum + sample * weight : sum + (int64_t)sample * weight;
    }
}

RF_TEAM rf_samples4 rf_rounded_sums(const rf_slot_layout *layout, const rf_sums *sums,
                                    bool is_rgb) {
    const int32_t largest = (int32_t)rf_largest_sample(!is_rgb && rf_has_16_bits(layout));
    rf_samples4 samples;
    for (uint32_t channel = 0; channel < 4; channel++) {
        const int64_t sum = sums->channel[channel];
        const int32_t sample =
            is_rgb ? (int32_t)sum >> RF_WEIGHT_BITS : (int32_t)(sum >> RF_WEIGHT_BITS);
        samples.channel[channel] = (uint32_t)RF_MIN(RF_MAX(sample, 0), largest);
    }
    if (is_rgb || !layout->has_alpha)
        samples.channel[3] = (uint32_t)largest;
    return samples;
}

RF_TEAM rf_samples4 rf_premultiplied_at(const rf_resize_args *args, rf_location location,
                                        bool is_rgb) {
    const rf_mosaic *mosaic = &args->mosaic;
    if (is_rgb) {
        const uint8_t *pixel = mosaic->slots + location.pixel;
        const size_t plane = (size_t)RF_SLOT_PLANE_BYTES;
        const rf_samples4 rgb = {{pixel[RF_PLANE_RED * plane], pixel[RF_PLANE_GREEN * plane],
                                  pixel[RF_PLANE_BLUE * plane], 255}};
        return rgb;
    }
    rf_samples4 samples = rf_samples_at(mosaic, location);
    if (!args->premultiplies)
        return samples;
    const uint32_t bits = rf_has_16_bits(&mosaic->layout) ? 16 : 8;
    for (uint32_t channel = 0; channel < 3; channel++) {
        /* Divides by the largest sample, and rounds. */
        const uint32_t product = samples.channel[channel] * samples.channel[3] + (1U << (bits - 1));
        samples.channel[channel] = (product + (product >> bits)) >> bits;
    }
    return samples;
}

RF_TEAM rf_samples4 rf_straightened(rf_samples4 samples, uint32_t largest) {
    const uint32_t alpha = samples.channel[3];
    if (alpha != 0 && alpha != largest)
        for (uint32_t channel = 0; channel < 3; channel++)
            samples.channel[channel] = RF_MIN(samples.channel[channel] * largest / alpha, largest);
    return samples;
}

RF_TEAM uint64_t rf_packed_samples(rf_samples4 samples) {
    return (uint64_t)(samples.channel[2] | samples.channel[3] << 16) << 32 |
           (samples.channel[0] | samples.channel[1] << 16);
}

RF_TEAM rf_samples4 rf_unpacked_samples(uint64_t packed) {
    const uint32_t low = (uint32_t)packed, high = (uint32_t)(packed >> 32);
    const rf_samples4 samples = {{low & 65535, low >> 16, high & 65535, high >> 16}};
    return samples;
}

/* The first pass, for column `index` of the result and RF_LANE_ROWS stored rows from `y` on. They
 * lie in one row of tiles, and become the team's rows from `held` on. */
RF_TEAM void rf_filter_across(const rf_resize_args *args, rf_resizer *team, uint32_t index,
                              uint32_t y, uint32_t held, bool is_rgb) {
    const rf_mosaic *mosaic = &args->mosaic;
    const rf_span span = args->across.spans[index];
    const uint32_t last_row = mosaic->height - 1 - y;
    uint32_t tap = index, ignored = 0;
    rf_sums sums[RF_LANE_ROWS];
    RF_UNROLLED
    for (uint32_t row = 0; row < RF_LANE_ROWS; row++)
        sums[row] = rf_rounding_sums();
    for (uint32_t x = span.first; x < span.end;) {
        const uint32_t tile_end = RF_MIN((x / RF_SLOT_SIDE + 1) * RF_SLOT_SIDE, span.end);
        rf_location top = rf_locate_in_tiles(mosaic, x, y);
        for (; x < tile_end; x++, tap += args->across.count, top = rf_location_moved(top, 1, 0)) {
            const int32_t weight = args->across.weights[tap];
            RF_UNROLLED
            for (uint32_t row = 0; row < RF_LANE_ROWS; row++) {
                const rf_location location = rf_location_moved(top, 0, RF_MIN(row, last_row));
                rf_add_weighted(&sums[row], rf_premultiplied_at(args, location, is_rgb), weight,
                                is_rgb);
            }
            if (mosaic->layout.mask && weight)
                for (uint32_t row = 0; row < RF_LANE_ROWS; row++)
                    ignored |= (uint32_t)!rf_usable_at(mosaic, rf_location_moved(top, 0, row))
                               << row;
        }
    }
    RF_UNROLLED
    for (uint32_t row = 0; row < RF_LANE_ROWS; row++) {
        team->rows[held + row][index % RF_PANEL_WIDTH] =
            rf_packed_samples(rf_rounded_sums(&mosaic->layout, &sums[row], is_rgb));
        team->row_usable[held + row][index % RF_PANEL_WIDTH] = !(ignored >> row & 1);
    }
}

RF_TEAM void rf_put_in_cutout(const rf_resize_args *args, rf_location to, rf_samples4 samples,
                              rf_location centre, bool usable) {
    const rf_slot_layout *layout = &args->cutout.layout;
    uint8_t *pixel = args->cutout_slots + to.pixel;
    RF_UNROLLED
    for (uint32_t channel = 0; channel < 4; channel++) {
        if (channel == 3 && !layout->has_alpha)
            continue;
        const uint32_t bytes = rf_sample_bytes(layout->color_type);
        for (uint32_t byte = 0; byte < bytes; byte++)
            pixel[layout->color[channel][byte]] =
                (uint8_t)(samples.channel[channel] >> 8 * (bytes - 1 - byte));
    }
    for (uint32_t byte = 0; byte < layout->depth_bytes; byte++) {
        const uint32_t plane = layout->depth + byte * RF_SLOT_PLANE_BYTES;
        pixel[plane] = args->mosaic.slots[centre.pixel + plane];
    }
    if (layout->mask)
        pixel[layout->mask] = usable;
}

RF_TEAM void rf_put_resized(const rf_resize_args *args, uint32_t column, uint32_t row,
                            const rf_sums *sums, bool usable, bool is_rgb) {
    const rf_mosaic *mosaic = &args->mosaic;
    const uint32_t x = args->across.first + column, y = args->down.first + row;
    const bool has_16_bits = !is_rgb && rf_has_16_bits(&mosaic->layout);
    rf_samples4 samples = rf_rounded_sums(&mosaic->layout, sums, is_rgb);
    if (!is_rgb && args->premultiplies)
        samples = rf_straightened(samples, rf_largest_sample(has_16_bits));
    rf_location centre = {0, 0, 0, 0};
    if (mosaic->layout.depth_bytes)
        centre = rf_locate_in_tiles(mosaic, args->across.spans[column].centre,
                                    args->down.spans[row].centre);
    if (args->cutout_slots) {
        rf_put_in_cutout(args, rf_locate_in_cutout(&args->cutout, x, y), samples, centre, usable);
    } else {
        const float depth = mosaic->layout.depth_bytes ? rf_depth_at(mosaic, centre) : 0;
        const rf_texel texel = rf_texel_of(samples, has_16_bits, depth, usable);
        rf_paint(&args->canvas, x, y, &texel);
    }
}

/* The second pass, for one pixel of the result, over the team's rows. The first of them is stored
 * row `top`. */
RF_TEAM void rf_filter_down(const rf_resize_args *args, rf_resizer *team, uint32_t column,
                            uint32_t row, uint32_t top, bool is_rgb) {
    const rf_span span = args->down.spans[row];
    const uint32_t first = RF_MAX(span.first, top), end = RF_MIN(span.end, top + RF_HELD_ROWS);
    if (first >= end)
        return;
    const uint32_t i = column % RF_PANEL_WIDTH, j = row % RF_PANEL_HEIGHT;
    rf_sums sums = rf_rounding_sums();
    bool usable = true;
    if (first > span.first) {
        sums = team->sums[j][i];
        usable = team->usable[j][i];
    }
    uint32_t tap = (first - span.first) * args->down.count + row;
    for (uint32_t held = first - top; held < end - top; held++, tap += args->down.count) {
        const int32_t weight = args->down.weights[tap];
        rf_add_weighted(&sums, rf_unpacked_samples(team->rows[held][i]), weight, is_rgb);
        if (args->mosaic.layout.mask && weight)
            usable &= team->row_usable[held][i];
    }
    if (end == span.end) {
        rf_put_resized(args, column, row, &sums, usable, is_rgb);
    } else {
        team->sums[j][i] = sums;
        team->usable[j][i] = usable;
    }
}

RF_TEAM void rf_resize_panel(const rf_resize_args *args, uint32_t panel_x, uint32_t panel_y,
                             rf_resizer *team, bool is_rgb) {
    const uint32_t first_column = panel_x * RF_PANEL_WIDTH, first_row = panel_y * RF_PANEL_HEIGHT;
    const uint32_t rows = RF_MIN(args->down.count - first_row, RF_PANEL_HEIGHT);
    const uint32_t begin = args->down.spans[first_row].first / RF_LANE_ROWS * RF_LANE_ROWS;
    const uint32_t end = args->down.spans[first_row + rows - 1].end;
    for (uint32_t top = begin; top < end; top += RF_HELD_ROWS) {
        const uint32_t groups = (RF_MIN(end - top, RF_HELD_ROWS) + RF_LANE_ROWS - 1) / RF_LANE_ROWS;
        if (top > begin)
            rf_team_sync();
        RF_TEAM_FOR(i, groups * RF_PANEL_WIDTH) {
            const uint32_t column = first_column + i % RF_PANEL_WIDTH;
            const uint32_t held = i / RF_PANEL_WIDTH * RF_LANE_ROWS;
            if (column < args->across.count)
                rf_filter_across(args, team, column, top + held, held, is_rgb);
        }
        rf_team_sync();
        RF_TEAM_FOR(i, rows * RF_PANEL_WIDTH) {
            const uint32_t column = first_column + i % RF_PANEL_WIDTH;
            if (column < args->across.count)
                rf_filter_down(args, team, column, first_row + i / RF_PANEL_WIDTH, top, is_rgb);
        }
    }
}

#endif
