/* The kernel of resize.h for float colours. It has the same weights and passes, but neither rounds
 * nor clamps, as Pillow does not for its float images. */
#ifndef RF_KERNELS_RESIZE_FLOATS_H
#define RF_KERNELS_RESIZE_FLOATS_H

#include "kernels/resize.h"

typedef struct rf_float_sum {
    rf_vec3 color;
    float alpha;
} rf_float_sum;

typedef struct rf_float_resizer {
    rf_float_sum rows[RF_HELD_ROWS][RF_PANEL_WIDTH];
    bool row_usable[RF_HELD_ROWS][RF_PANEL_WIDTH];
    rf_float_sum sums[RF_PANEL_HEIGHT][RF_PANEL_WIDTH];
    bool usable[RF_PANEL_HEIGHT][RF_PANEL_WIDTH];
} rf_float_resizer;

RF_TEAM void rf_add_floats(rf_float_sum *sum, rf_vec3 color, float alpha, int32_t weight) {
    const float share = (float)weight * (1.0f / (1 << RF_WEIGHT_BITS));
    sum->color = rf_sum(sum->color, rf_scaled(color, share));
    sum->alpha += alpha * share;
}

/* The first pass, for column `index` of the result and stored row `y`. */
RF_TEAM void rf_filter_floats_across(const rf_resize_args *args, rf_float_resizer *team,
                                     uint32_t index, uint32_t y, uint32_t held) {
    const rf_span span = args->across.spans[index];
    rf_float_sum sum = {{0, 0, 0}, 0};
    bool usable = true;
    for (uint32_t x = span.first, tap = index; x < span.end; x++, tap += args->across.count) {
        const int32_t weight = args->across.weights[tap];
        if (weight == 0)
            continue;
        const rf_texel texel =
            rf_float_texel_at(&args->mosaic, rf_locate_in_tiles(&args->mosaic, x, y));
        rf_add_floats(&sum, rf_scaled(texel.color, args->premultiplies ? texel.alpha : 1),
                      texel.alpha, weight);
        usable &= texel.usable;
    }
    team->rows[held][index % RF_PANEL_WIDTH] = sum;
    team->row_usable[held][index % RF_PANEL_WIDTH] = usable;
}

RF_TEAM void rf_put_resized_floats(const rf_resize_args *args, uint32_t column, uint32_t row,
                                   rf_float_sum sum, bool usable) {
    const rf_mosaic *mosaic = &args->mosaic;
    const uint32_t x = args->across.first + column, y = args->down.first + row;
    if (!mosaic->layout.has_alpha)
        sum.alpha = 1;
    if (args->premultiplies && sum.alpha > 0)
        sum.color =
            rf_vec3_of(sum.color.x / sum.alpha, sum.color.y / sum.alpha, sum.color.z / sum.alpha);
    const rf_location centre =
        rf_locate_in_tiles(mosaic, args->across.spans[column].centre, args->down.spans[row].centre);
    if (args->cutout_slots) {
        const rf_sample_type type = mosaic->layout.color_type;
        const rf_samples4 bits = {
            {rf_float_sample(type, sum.color.x), rf_float_sample(type, sum.color.y),
             rf_float_sample(type, sum.color.z), rf_float_sample(type, sum.alpha)}};
        rf_put_in_cutout(args, rf_locate_in_cutout(&args->cutout, x, y), bits, centre, usable);
    } else {
        const rf_texel texel = {sum.color, sum.alpha, rf_depth_at(mosaic, centre), usable};
        rf_paint(&args->canvas, x, y, &texel);
    }
}

/* The second pass, for one pixel of the result, over the team's rows from stored row `top` on. */
RF_TEAM void rf_filter_floats_down(const rf_resize_args *args, rf_float_resizer *team,
                                   uint32_t column, uint32_t row, uint32_t top) {
    const rf_span span = args->down.spans[row];
    const uint32_t first = RF_MAX(span.first, top), end = RF_MIN(span.end, top + RF_HELD_ROWS);
    if (first >= end)
        return;
    const uint32_t i = column % RF_PANEL_WIDTH, j = row % RF_PANEL_HEIGHT;
    rf_float_sum *sum = &team->sums[j][i];
    if (first == span.first) {
        sum->color = rf_vec3_of(0, 0, 0);
        sum->alpha = 0;
        team->usable[j][i] = true;
    }
    for (uint32_t y = first; y < end; y++) {
        const int32_t weight = args->down.weights[(y - span.first) * args->down.count + row];
        if (weight == 0)
            continue;
        rf_add_floats(sum, team->rows[y - top][i].color, team->rows[y - top][i].alpha, weight);
        team->usable[j][i] &= team->row_usable[y - top][i];
    }
    if (end == span.end)
        rf_put_resized_floats(args, column, row, *sum, team->usable[j][i]);
}

RF_TEAM void rf_resize_float_panel(const rf_resize_args *args, uint32_t panel_x, uint32_t panel_y,
                                   rf_float_resizer *team) {
    const uint32_t first_column = panel_x * RF_PANEL_WIDTH, first_row = panel_y * RF_PANEL_HEIGHT;
    const uint32_t columns = RF_MIN(args->across.count - first_column, RF_PANEL_WIDTH);
    const uint32_t rows = RF_MIN(args->down.count - first_row, RF_PANEL_HEIGHT);
    const uint32_t end = args->down.spans[first_row + rows - 1].end;
    for (uint32_t top = args->down.spans[first_row].first; top < end; top += RF_HELD_ROWS) {
        RF_TEAM_FOR(i, RF_MIN(end - top, RF_HELD_ROWS) * columns) {
            rf_filter_floats_across(args, team, first_column + i % columns, top + i / columns,
                                    i / columns);
        }
        rf_team_sync();
        RF_TEAM_FOR(i, rows * columns) {
            rf_filter_floats_down(args, team, first_column + i % columns, first_row + i / columns,
                                  top);
        }
        rf_team_sync();
    }
}

#endif
