/* The kernel that decodes JPEG tiles, for both back ends. A team decodes a band of a tile into its
 * working memory, and writes from there only what the task asks for. */
#ifndef RF_KERNELS_DECODE_H
#define RF_KERNELS_DECODE_H

#include "kernels/jpeg.h"
#include "kernels/tile_task.h"

#define RF_TILE_BANDS (RF_TILE_SIDE / RF_JPEG_BAND_ROWS)

/* `rgb` is as rf_jpeg_pixel gives it. The record's colour must be zero so far. */
RF_TEAM void rf_color_record(const rf_record_layout *layout, uint32_t *record, uint32_t rgb) {
    if (layout->color_type == RF_SAMPLE_F32) {
        for (uint32_t channel = 0; channel < 3; channel++, rgb >>= 8)
            record[2 + channel] = rf_bits_of_float(rf_sample_value(rgb, rgb));
        return;
    }
    record[layout->color_words ? 2 : 1] |= rgb << 8;
    if (layout->color_words == 2)
        record[3] |= rgb << 8;
}

RF_TEAM void rf_color_records(const rf_record_layout *layout, const rf_tile_task *task,
                              const rf_jpeg_decoder *decoder, uint32_t band) {
    RF_TEAM_FOR(i, task->count) {
        uint32_t *record = (uint32_t *)task->to + (size_t)i * layout->words;
        const uint32_t x = record[0] & 255, y = record[0] >> 8 & 255;
        if (y / RF_JPEG_BAND_ROWS == band &&
            rf_tile_address_of_record(layout, record) == task->address)
            rf_color_record(layout, record, rf_jpeg_pixel(decoder, x, y));
    }
}

RF_TEAM void rf_write_record(const rf_record_layout *layout, uint32_t *record, uint64_t address,
                             uint32_t rgb) {
    const uint32_t color = rgb << 8 | (layout->has_alpha ? 255 : 0);
    record[0] = (uint32_t)address;
    record[1] = (uint32_t)(address >> 32) | (layout->color_words ? 0 : color);
    const bool is_float = layout->color_type == RF_SAMPLE_F32;
    for (uint32_t word = 2; word < layout->words; word++)
        record[word] = word >= 2U + layout->color_words ? 0
                       : is_float                       ? rf_bits_of_float(1)
                                                        : color;
    if (is_float)
        rf_color_record(layout, record, rgb);
}

/* How many of a grid's pixels lie above row `y` of the tile. */
RF_TEAM uint32_t rf_pixels_above(const rf_pixel_grid *grid, uint32_t y) {
    const uint32_t rows = (y + grid->step_y - 1 - grid->y) / grid->step_y;
    return RF_MIN(rows, grid->rows) * grid->columns;
}

/* Within each grid, a band's pixels have consecutive numbers. So picked pixels outside the band are
 * skipped without working out their positions. */
RF_TEAM void rf_write_picked_records(const rf_record_layout *layout, const rf_tile_task *task,
                                     const rf_jpeg_decoder *decoder, uint32_t band) {
    const rf_pixel_grid *grids = task->grids;
    const uint32_t top = band * RF_JPEG_BAND_ROWS, bottom = top + RF_JPEG_BAND_ROWS;
    const uint32_t second = (uint32_t)grids[0].columns * grids[0].rows;
    const uint32_t pixels = second + (uint32_t)grids[1].columns * grids[1].rows;
    const uint32_t begin[2] = {rf_pixels_above(&grids[0], top),
                               second + rf_pixels_above(&grids[1], top)};
    const uint32_t length[2] = {rf_pixels_above(&grids[0], bottom) - begin[0],
                                second + rf_pixels_above(&grids[1], bottom) - begin[1]};
    const uint32_t stride = RF_LANES * task->step % pixels;
    uint32_t number = (task->first + RF_LANE * task->step) % pixels;
    RF_TEAM_FOR(i, task->count) {
        if (number - begin[0] < length[0] || number - begin[1] < length[1]) {
            const rf_pixel_grid grid = number < second ? grids[0] : grids[1];
            const uint32_t index = number < second ? number : number - second;
            const uint32_t x = grid.x + index % grid.columns * grid.step_x;
            const uint32_t y = grid.y + index / grid.columns * grid.step_y;
            rf_write_record(layout, (uint32_t *)task->to + (size_t)i * layout->words,
                            task->address | y << 8 | x, rf_jpeg_pixel(decoder, x, y));
        }
        number += stride;
        number -= number >= pixels ? pixels : 0;
    }
}

RF_TEAM void rf_mark_band_usable(uint8_t *mask, uint32_t band) {
    const uint32_t band_bytes = RF_BITMAP_BYTES / RF_TILE_BANDS;
    RF_TEAM_FOR(i, band_bytes) {
        mask[band * band_bytes + i] = 0xff;
    }
}

RF_TEAM bool rf_task_needs_band(const rf_tile_task *task, uint32_t band) {
    const uint32_t top = band * RF_JPEG_BAND_ROWS;
    return top < task->height && task->stripes & rf_stripes_of(top, RF_JPEG_BAND_ROWS);
}

/* Runs a task for `band_count` bands of its tile. */
RF_TEAM void rf_run_tile_task(const rf_tile_tasks *tasks, const rf_tile_task *task,
                              uint32_t first_band, uint32_t band_count, rf_jpeg_decoder *decoder) {
    const rf_jpeg_tile tile = {task->part, task->part_bytes, task->width, task->height, task->grey};
    bool begun = false;
    for (uint32_t band = first_band; band < first_band + band_count; band++) {
        if (!rf_task_needs_band(task, band))
            continue;
        if (!begun)
            rf_jpeg_begin_tile(decoder, &tile);
        begun = true;
        rf_jpeg_decode_band(decoder, &tile, band);
        if (task->output == RF_WRITE_RECORDS)
            rf_write_picked_records(&tasks->layout, task, decoder, band);
        else if (task->output == RF_COLOR_RECORDS)
            rf_color_records(&tasks->layout, task, decoder, band);
        else
            rf_jpeg_write_band(decoder, &tile, band, task->to);
        if (task->output == RF_FILL_USABLE_SLOT)
            rf_mark_band_usable(task->to + tasks->mask_offset, band);
    }
}

#endif
