/* Resizes an image in host memory, by cutting it into slots and rendering a view of those. */
#include "base/error.h"
#include "base/sized.h"
#include "format/planes.h"
#include "views/render.h"
#include "views/slot.h"

#define BAND_ROWS 256

typedef struct resizing {
    rf_framing framing; /* its rectangle is the band at hand */
    rf_sample_format format;
    bool is_premultiplied;
    rf_pixels from, to;
    rf_buffer slots, scratch;
    rf_batch band;
} resizing;

static rf_status read_framing(rf_framing *framing, const rf_camera *camera,
                              const rf_resize *resize) {
    RF_TRY(rf_camera_check(camera));
    RF_REQUIRE(resize);
    rf_view_style style;
    RF_TRY(rf_view_style_read(&style, &(rf_view_options){.resize = *resize}));
    return rf_framing_init(framing, camera, &style);
}

rf_status rf_camera_resize(const rf_camera *camera, const rf_resize *resize, rf_camera *resized) {
    RF_REQUIRE(resized);
    rf_framing framing;
    RF_TRY(read_framing(&framing, camera, resize));
    *resized = framing.whole;
    return RF_OK;
}

static void fill_slot(const resizing *work, uint32_t left, uint32_t top,
                      const rf_slot_layout *layout, uint8_t *slot) {
    const rf_camera *stored = &work->framing.stored;
    const uint32_t width = RF_MIN(stored->width - left, RF_SLOT_SIDE);
    rf_sample_format given = work->format;
    given.channels = work->from.color ? given.channels : 0;
    uint8_t *planes[RF_PLANES];
    memset(slot, 0, layout->bytes);
    rf_planes_lay_out(rf_planes_of(&work->format), slot, RF_TILE_PIXELS, planes);
    for (size_t row = 0; row < RF_MIN(stored->height - top, RF_SLOT_SIDE); row++) {
        const rf_pixel_run run = {(top + row) * stored->width + left, row * width, width};
        rf_planes_from_pixels(&given, &work->from, planes, run);
        uint8_t *bits = slot + layout->mask + row * RF_SLOT_SIDE / 8;
        for (uint32_t i = 0; work->from.mask && i < width; i++)
            bits[i / 8] |= (uint8_t)((work->from.mask[run.pixel_at + i] != 0) << i % 8);
    }
}

/* A batch's floats hold every sample exactly. */
static void keep_pixel(const resizing *work, size_t row, size_t at) {
    const rf_sample_format *format = &work->format;
    const rf_batch *band = &work->band;
    for (uint32_t channel = 0; band->color && channel < format->channels; channel++) {
        const bool is_alpha = format->channels % 2 == 0 && channel == format->channels - 1;
        const float value = is_alpha ? band->alpha[row] : band->color[3 * row + channel];
        const size_t index = at * format->channels + channel;
        const uint32_t bytes = rf_sample_bytes(format->color_type);
        const uint32_t sample =
            rf_sample_is_float(format->color_type)
                ? rf_float_sample(format->color_type, value)
                : (uint32_t)lrintf(value * (float)rf_largest_sample(bytes == 2));
        memcpy((uint8_t *)work->to.color + index * bytes, &sample, bytes);
    }
    if (band->mask)
        work->to.mask[at] = band->mask[row] ? 255 : 0;
    if (band->depth && format->depth_type == RF_DEPTH_U16)
        ((uint16_t *)work->to.depth)[at] = (uint16_t)band->depth[row];
    else if (band->depth)
        ((float *)work->to.depth)[at] = band->depth[row];
}

static rf_status resize_band(resizing *work) {
    const rf_rect band = work->framing.rect, tiles = rf_framing_tiles(&work->framing, band);
    const rf_disk_image image = {.planes = rf_planes_of(&work->format),
                                 .flags = work->is_premultiplied ? RF_IMAGE_IS_PREMULTIPLIED : 0};
    rf_mosaic mosaic = {.slot_count = tiles.width * tiles.height,
                        .layout = rf_slot_layout_of(&image, image.planes, work->from.mask),
                        .tiles = tiles,
                        .depth_scale = 1,
                        .keeps_nonfinite = true};
    RF_TRY(rf_buffer_reserve(&work->slots, (size_t)mosaic.slot_count * mosaic.layout.bytes));
    RF_TRY(rf_buffer_reserve(&work->scratch, rf_framing_scratch_bytes(&work->framing, band)));
    mosaic.slots = work->slots.data;
    for (uint32_t i = 0; i < mosaic.slot_count; i++)
        fill_slot(work, (tiles.x + i % tiles.width) * RF_SLOT_SIDE,
                  (tiles.y + i / tiles.width) * RF_SLOT_SIDE, &mosaic.layout,
                  work->slots.data + (size_t)i * mosaic.layout.bytes);
    const rf_rendering view = {.framing = &work->framing,
                               .batch = &work->band,
                               .scratch = work->scratch.data,
                               .target = &rf_cpu_target};
    RF_TRY(rf_render_piece(&view, band, &mosaic));
    for (size_t row = 0; row < (size_t)band.width * band.height; row++)
        keep_pixel(work, row, (size_t)band.y * band.width + row);
    return RF_OK;
}

static rf_status resize_bands(resizing *work) {
    const rf_rect all = work->framing.rect;
    const uint32_t fields = (work->from.color ? RF_FIELD_COLOR | RF_FIELD_ALPHA : 0) |
                            (work->from.mask ? RF_FIELD_MASK : 0) |
                            (work->from.depth ? RF_FIELD_DEPTH : 0);
    RF_TRY(rf_batch_alloc(RF_DEVICE_CPU, (size_t)all.width * RF_MIN(all.height, BAND_ROWS), fields,
                          &work->band));
    for (uint32_t top = 0; fields && top < all.height; top += BAND_ROWS) {
        work->framing.rect = (rf_rect){0, top, all.width, RF_MIN(all.height - top, BAND_ROWS)};
        RF_TRY(resize_band(work));
    }
    return RF_OK;
}

/* Leaves in `from` just the planes that are wanted. */
static rf_status read_planes(resizing *work, const rf_image *image) {
    rf_pixels *from = &work->from;
    from->color = work->to.color ? from->color : NULL;
    from->mask = work->to.mask ? from->mask : NULL;
    from->depth = work->to.depth ? from->depth : NULL;
    if (from->alpha)
        return RF_FAIL(RF_ERROR_ARGUMENT, "rf_pixels.alpha goes only with a JPEG file; give alpha "
                                          "as the last channel of the colour");
    if (from->color && rf_check_color(image) != RF_OK)
        return RF_FAIL(RF_ERROR_ARGUMENT, "the image to resize: %s", rf_last_error());
    if (from->depth && image->depth_type != RF_DEPTH_U16 && image->depth_type != RF_DEPTH_F32)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the image's depth_type is %d; give that of rf_pixels.depth",
                       (int)image->depth_type);
    work->format = from->color ? rf_format_of_image(image)
                               : (rf_sample_format){.channels = 1, .color_type = RF_SAMPLE_U8};
    work->is_premultiplied = image->is_premultiplied;
    work->format.depth_type = from->depth ? image->depth_type : RF_DEPTH_NONE;
    return RF_OK;
}

rf_status rf_pixels_resize(const rf_image *image, const rf_pixels *pixels, const rf_resize *resize,
                           const rf_pixels *resized) {
    RF_REQUIRE(image);
    RF_REQUIRE(pixels);
    RF_REQUIRE(resized);
    rf_image ours;
    resizing work = {.band = RF_INIT(rf_batch)};
    RF_TRY(RF_READ_STRUCT(rf_image, &ours, image));
    RF_TRY(RF_READ_STRUCT(rf_pixels, &work.from, pixels));
    RF_TRY(RF_READ_STRUCT(rf_pixels, &work.to, resized));
    RF_TRY(read_framing(&work.framing, &ours.camera, resize));
    RF_TRY(read_planes(&work, &ours));
    const rf_status status = resize_bands(&work);
    rf_batch_free(RF_DEVICE_CPU, &work.band);
    rf_buffer_free(&work.slots);
    rf_buffer_free(&work.scratch);
    return status;
}
