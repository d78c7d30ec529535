#include "pixels.h"

#include "alloc.h"
#include "codec_choice.h"
#include "files/input.h"
#include "layer_samples.h"
#include "paths.h"
#include "planes/raster.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* One frame on its way from its files to its planes. */
typedef struct loader {
    const pack_options *options;
    frame *view;
    frame_pixels *pixels;
    block_grid grid;
} loader;

static loader start_loading(const pack_options *options, frame *view, frame_pixels *pixels) {
    const image_header image = header_as_turned(options, &view->header);
    return (loader){options, view, pixels,
                    make_block_grid(image.width, image.height, options->downscale)};
}

static bool had_memory(const loader *load, bool had) {
    if (!had)
        load->pixels->error = format_text("out of memory; free some%s", cli_fewer_threads());
    return had;
}

/* Takes the planes that are given from the image's size to the stored one, if those differ. */
static bool resize_planes(const loader *load, rf_pixels *planes) {
    if (!is_resized(load->options, load->view))
        return true;
    rf_image image = load->view->image;
    image.camera.width = load->grid.x.image_px;
    image.camera.height = load->grid.y.image_px;
    const size_t count = stored_pixels(load->view);
    const rf_pixels from = *planes;
    rf_pixels to = {.size = sizeof to,
                    .color = from.color ? malloc(count * image.channels * image.bits / 8) : NULL,
                    .mask = from.mask ? malloc(count) : NULL,
                    .depth = from.depth ? malloc(count * sizeof(float)) : NULL};
    bool resized = had_memory(load, !to.color == !from.color && !to.mask == !from.mask &&
                                        !to.depth == !from.depth);
    if (resized && rf_pixels_resize(&image, &from, &load->options->resize, &to) != RF_OK) {
        load->pixels->error = copy_text(rf_last_error());
        resized = false;
    }
    free(from.color);
    free(from.mask);
    free(from.depth);
    *planes = to;
    return resized;
}

static bool same_layout(const image_header *a, const image_header *b) {
    return a->width == b->width && a->height == b->height && a->channels == b->channels &&
           a->bits == b->bits && a->kind == b->kind && a->orientation == b->orientation;
}

/* `label` starts the messages about the file. The caller frees the samples, even after failure. */
static bool read_file(const loader *load, image_role role, const char *path, const char *label,
                      const image_header *checked, raster *plane) {
    image_file file;
    const bool decoded = image_read_as(role, path, IMAGE_WITH_PIXELS, &file);
    *plane = raster_of(checked, file.pixels);
    if (!decoded)
        return frame_reject(load->view, "%s%s", label, file.message);
    if (!same_layout(&file.header, checked))
        return frame_reject(load->view, "%sthe file changed while it was being packed; pack again",
                            label);
    if (file.message[0] && !load->pixels->warning)
        load->pixels->warning = format_text("%s%s", label, file.message);
    return had_memory(load, turn_upright(plane, turn_to_apply(load->options, checked)));
}

static bool read_companion(const loader *load, companion_kind kind, raster *plane) {
    const companion *source = &load->view->companions[kind];
    char *label = companion_label(load->view, kind);
    const bool read =
        read_file(load, companion_role(kind), source->path, label, &source->header, plane);
    free(label);
    return read;
}

static size_t count_nonzero(raster plane) {
    size_t count = 0;
    for (size_t i = 0; i < raster_pixels(&plane); i++)
        count += raster_get(&plane, i) != 0;
    return count;
}

static bool read_mask(const loader *load, raster *mask) {
    companion *source = &load->view->companions[COMPANION_MASK];
    if (!read_companion(load, COMPANION_MASK, mask))
        return false;
    reduce_to_mask(mask, source->header.lossy, source->inverted);
    if (!had_memory(load, fit_mask(mask, &load->grid)))
        return false;
    source->nearly_empty = count_nonzero(*mask) * 100 < raster_pixels(mask);
    return true;
}

static bool apply_circle(const loader *load, raster *mask) {
    const calibration *stated = &load->view->calibration;
    const double scale = isnan(stated->size_px[0]) ? 1 : load->grid.x.image_px / stated->size_px[0];
    return had_memory(load, keep_circle(mask, &load->grid, scale * stated->circle_radius_px));
}

bool load_mask(const pack_options *options, frame *view, frame_pixels *pixels) {
    const loader load = start_loading(options, view, pixels);
    raster mask = {0};
    const bool loaded = (!view->companions[COMPANION_MASK].path || read_mask(&load, &mask)) &&
                        (view->calibration.circle_radius_px == 0 || apply_circle(&load, &mask));
    pixels->planes.mask = mask.samples;
    return loaded && resize_planes(&load, &pixels->planes);
}

/* At the image's own size. The caller frees the samples, even after failure. */
static bool read_silhouette(const loader *load, raster *silhouette) {
    companion *source = &load->view->companions[COMPANION_SILHOUETTE];
    if (!read_companion(load, COMPANION_SILHOUETTE, silhouette))
        return false;
    reduce_to_silhouette(silhouette, source->header.lossy, source->inverted);
    source->nearly_empty = count_nonzero(*silhouette) == 0;
    return had_memory(load, fit_silhouette(silhouette, &load->grid));
}

static bool apply_silhouette(const loader *load, raster *color) {
    raster silhouette;
    const bool applied =
        read_silhouette(load, &silhouette) &&
        had_memory(load, color->floats ? add_float_alpha(color, load->view->image.is_premultiplied,
                                                         &silhouette)
                                       : add_alpha(color, &silhouette));
    free(silhouette.samples);
    return applied;
}

static bool load_depth(const loader *load) {
    const companion *source = &load->view->companions[COMPANION_DEPTH];
    if (!source->path)
        return true;
    raster depth;
    const bool loaded = read_companion(load, COMPANION_DEPTH, &depth) &&
                        had_memory(load, fit_depth(&depth, &load->grid, source->unknown_value));
    load->pixels->planes.depth = depth.samples;
    return loaded;
}

bool load_color_and_depth(const pack_options *options, frame *view, frame_pixels *pixels) {
    const loader load = start_loading(options, view, pixels);
    raster color;
    const bool loaded =
        read_file(&load, IMAGE_PICTURE, view->path, "", &view->header, &color) &&
        (!view->companions[COMPANION_SILHOUETTE].path || apply_silhouette(&load, &color)) &&
        had_memory(&load, color.floats ? downscale_float_color(&color, view->image.is_premultiplied,
                                                               &load.grid)
                                       : downscale_color(&color, &load.grid));
    uint8_t *mask = pixels->planes.mask; /* which has the stored size already */
    pixels->planes.color = color.samples;
    pixels->planes.mask = NULL;
    const bool resized = loaded && load_depth(&load) && resize_planes(&load, &pixels->planes);
    pixels->planes.mask = mask;
    return resized;
}

bool load_jpeg(const pack_options *options, frame *view, frame_pixels *pixels) {
    const loader load = start_loading(options, view, pixels);
    const size_t bytes = file_bytes(view->path);
    pixels->jpeg = malloc(bytes + 1); /* never of 0 bytes, for which NULL is no failure */
    if (!had_memory(&load, pixels->jpeg != NULL))
        return false;
    FILE *file = input_open(view->path);
    if (file)
        pixels->jpeg_bytes = fread(pixels->jpeg, 1, bytes, file);
    return frame_finish_reading(view, view->path, file);
}

bool load_alpha_and_depth(const pack_options *options, frame *view, frame_pixels *pixels) {
    const loader load = start_loading(options, view, pixels);
    raster alpha = {0};
    const bool loaded =
        !view->companions[COMPANION_SILHOUETTE].path || read_silhouette(&load, &alpha);
    if (loaded && alpha.samples)
        narrow_to_8_bits(&alpha);
    pixels->planes.alpha = alpha.samples;
    return loaded && load_depth(&load);
}

/* From 2^24 on, a float cannot tell an integer from the next. */
static bool check_integers_are_exact(frame *view, const raster *layer, const char *label) {
    const float *values = layer->samples, limit = 1 << FLT_MANT_DIG;
    for (size_t i = 0; i < raster_pixels(layer) * layer->channels; i++)
        if (fabsf(values[i]) >= limit)
            return frame_reject(view,
                                "%sit has integers near %g, and a layer holds those below %s "
                                "exactly; number them from 0, or save them as two uint16",
                                label, values[i], cli_format_count((uint64_t)limit).text);
    return true;
}

bool load_layer(const pack_options *options, frame *view, const layer_file *layer,
                frame_pixels *pixels, void **samples) {
    const loader load = start_loading(options, view, pixels);
    const bool channels_first = layer->axes == AXES_CHANNELS_FIRST;
    char *label = layer_label(layer);
    raster plane;
    bool loaded = read_file(&load, IMAGE_LAYER, layer->path, label, &layer->header, &plane) &&
                  (layer->header.kind != SAMPLES_WIDE_INTEGER ||
                   check_integers_are_exact(view, &plane, label));
    if (channels_first) {
        const image_header shape = layer_shape(&layer->header, layer->axes);
        plane = raster_of(&shape, plane.samples);
    }
    loaded = loaded && had_memory(&load, fit_layer(&plane, channels_first, &load.grid,
                                                   layer->stored.width, layer->stored.height));
    *samples = plane.samples;
    free(label);
    return loaded;
}

bool color_decodes(const pack_options *options, frame *view, frame_pixels *pixels) {
    const loader load = start_loading(options, view, pixels);
    raster color;
    const bool decoded = read_file(&load, IMAGE_PICTURE, view->path, "", &view->header, &color);
    free(color.samples);
    return decoded;
}

void frame_pixels_free(frame_pixels *pixels) {
    free(pixels->planes.color);
    free(pixels->planes.mask);
    free(pixels->planes.depth);
    free(pixels->planes.alpha);
    free(pixels->jpeg);
    free(pixels->warning);
    free(pixels->error);
}

static uint64_t reading_bytes(const pack_options *options, const image_header *header) {
    const uint64_t copies = turn_to_apply(options, header) ? 2 : 1;
    return copies * image_bytes(header) + header->decoder_bytes;
}

/* Counts every buffer as if none were freed before the end. */
uint64_t loading_bytes(const pack_options *options, const frame *view) {
    const rf_image *image = &view->image;
    const uint64_t pixel_bytes = image->channels * image->bits / 8;
    uint64_t bytes = reading_bytes(options, &view->header);
    if (is_passed_as_jpeg(options, view))
        bytes += file_bytes(view->path) + view->header.coefficient_bytes;
    for (int kind = 0; kind < COMPANION_KINDS; kind++)
        if (view->companions[kind].path)
            bytes += reading_bytes(options, &view->companions[kind].header);
    if (view->companions[COMPANION_SILHOUETTE].path)
        bytes += (uint64_t)view->header.width * view->header.height * (pixel_bytes + 2);

    for (size_t i = 0; i < view->layers.count; i++)
        bytes += reading_bytes(options, &view->layers.files[i].header) +
                 2 * cli_layer_bytes(&view->layers.files[i].stored);

    const bool has_mask =
        view->companions[COMPANION_MASK].path || view->calibration.circle_radius_px > 0;
    const uint64_t stored_pixel_bytes =
        pixel_bytes + has_mask + (image->depth_type ? sizeof(float) : 0);
    if (is_resized(options, view)) /* the planes at the image's size, and the library's copy */
        bytes += 2 * stored_pixel_bytes * view->header.width * view->header.height;
    return bytes + 2 * stored_pixels(view) * stored_pixel_bytes;
}
