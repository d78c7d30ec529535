#include "store/encode.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "base/vectorised.h"
#include "codecs/levels/levels.h"
#include "format/planes.h"
#include "store/mask.h"
#include "store/reuse.h"

static rf_status check_description(const rf_image *image) {
    RF_TRY(rf_camera_check(&image->camera));
    if ((uint32_t)image->split >= RF_SPLIT_ALL)
        return RF_FAIL(RF_ERROR_ARGUMENT, "its split is %d; it must be train, val or test",
                       (int)image->split);
    if (image->channels < 1 || image->channels > 4 || (image->bits != 8 && image->bits != 16))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "it has %u channels of %u bits; give 1 to 4 channels of 8 or 16 bits",
                       image->channels, image->bits);
    if ((uint32_t)image->depth_type > RF_DEPTH_F32)
        return RF_FAIL(RF_ERROR_ARGUMENT, "its depth_type is %d; it must be an rf_depth_type",
                       (int)image->depth_type);
    if (image->depth_type && !(image->depth_scale > 0 && isfinite(image->depth_scale)))
        return RF_FAIL(RF_ERROR_ARGUMENT, "its depth_scale is %g; it must be positive and finite",
                       image->depth_scale);
    if (!isfinite(image->near) || !isfinite(image->far) ||
        (image->has_time && !isfinite(image->time)))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "its near, far and time are %g, %g and %g; all must be finite", image->near,
                       image->far, image->time);
    if (image->near < 0 || (image->far != 0 && image->far < image->near))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "its near and far are %g and %g; they must rise from 0 or more", image->near,
                       image->far);
    return RF_OK;
}

static rf_status read_description(rf_image *image, const rf_image *given) {
    RF_TRY(RF_READ_STRUCT(rf_image, image, given));
    if (!image->name || !*image->name || strlen(image->name) > RF_MAX_NAME_BYTES)
        return RF_FAIL(RF_ERROR_ARGUMENT, "an image needs a name of 1 to %d bytes",
                       RF_MAX_NAME_BYTES);
    const rf_status status = check_description(image);
    return status == RF_OK ? RF_OK : RF_FAIL(status, "%s: %s", image->name, rf_last_error());
}

static rf_status read_pixels(rf_pixels *pixels, const rf_pixels *given, const rf_image *image) {
    RF_TRY(RF_READ_STRUCT(rf_pixels, pixels, given));
    if (!pixels->color)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: rf_pixels.color must not be NULL", image->name);
    if (!pixels->depth != !image->depth_type)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: set both rf_pixels.depth and depth_type, or neither",
                       image->name);
    return RF_OK;
}

static rf_disk_image record_of(const rf_image *image, const rf_sample_format *format) {
    return (rf_disk_image){
        .camera = image->camera,
        .depth_scale = image->depth_type ? image->depth_scale : 0,
        .near = image->near,
        .far = image->far,
        .time = image->has_time ? image->time : 0,
        .source_tag = image->source_tag,
        .planes = rf_planes_of(format),
        .codec = RF_CODEC_LEVELS,
        .split = (uint8_t)image->split,
        .flags = image->has_time ? RF_IMAGE_HAS_TIME : 0,
    };
}

static uint64_t hash_pixels(const rf_disk_image *record, const rf_sample_format *format,
                            const rf_pixels *pixels) {
    const size_t count = (size_t)record->camera.width * record->camera.height;
    const uint64_t hash = rf_hash(pixels->color, count * rf_color_bytes(format), record->planes);
    return pixels->depth ? rf_hash(pixels->depth, count * rf_depth_bytes(format), hash) : hash;
}

/* An image's levels come from its pixels or, if there is one, from an earlier store. */
typedef struct encoding {
    rf_sample_format format;
    rf_pixels pixels;
    const rf_reusable *earlier;
    rf_coder *coder;
    rf_image_mask mask;
} encoding;

/* A tile's rows are too short and far apart for the processor to see the next ones coming. */
enum { ROWS_AHEAD = 4, CACHE_LINE_BYTES = 64 };

RF_INLINED void prefetch_color(const encoding *work, size_t first_pixel, size_t count) {
    const size_t pixel_bytes = rf_color_bytes(&work->format);
    for (size_t byte = 0; byte < count * pixel_bytes; byte += CACHE_LINE_BYTES)
        __builtin_prefetch((const uint8_t *)work->pixels.color + first_pixel * pixel_bytes + byte);
}

static rf_status encode_levels(const encoding *work, rf_encoded_image *encoded, uint32_t tile) {
    const rf_disk_image *record = &encoded->record;
    const rf_tile_shape shape = rf_tile_shape_of(record, tile);
    const size_t corner = ((size_t)shape.row * record->camera.width + shape.column) * RF_TILE_SIDE;
    uint8_t *planes[RF_PLANES];
    rf_coder_tile_planes(work->coder, record->planes, planes);
    for (size_t y = 0, pitch = record->camera.width; y < shape.height; y++) {
        if (y + ROWS_AHEAD < shape.height)
            prefetch_color(work, corner + (y + ROWS_AHEAD) * pitch, shape.width);
        rf_planes_from_pixels(&work->format, &work->pixels, planes,
                              (rf_pixel_run){corner + y * pitch, y * shape.width, shape.width});
    }
    return rf_levels_encode(work->coder, record, tile, &encoded->tiles[tile], &encoded->bytes);
}

static rf_status encode_tiles(encoding *work, const rf_image *image, rf_encoded_image *encoded) {
    rf_disk_image *record = &encoded->record;
    *record = record_of(image, &work->format);
    record->pixel_hash = work->earlier ? work->earlier->image->pixel_hash
                                       : hash_pixels(record, &work->format, &work->pixels);
    encoded->name = strdup(image->name);
    encoded->tiles = calloc(rf_image_tile_count(record), sizeof *encoded->tiles);
    if (!encoded->name || !encoded->tiles)
        return RF_OUT_OF_MEMORY(image->name);
    RF_TRY(rf_coder_create(record->planes, &work->coder));
    RF_TRY(rf_image_mask_build(&work->mask, record, work->pixels.mask));

    for (uint32_t tile = 0; tile < work->mask.tile_count; tile++) {
        rf_disk_tile *entry = &encoded->tiles[tile];
        RF_TRY(rf_image_mask_write(&work->mask, work->coder->compressor, record, tile, entry,
                                   &encoded->bytes));
        RF_TRY(work->earlier ? rf_reusable_copy_tile(work->earlier, tile, entry, &encoded->bytes)
                             : encode_levels(work, encoded, tile));
    }
    return RF_OK;
}

static rf_sample_format format_of(const rf_image *image) {
    return (rf_sample_format){image->channels, image->bits, image->depth_type};
}

static rf_status encode(const rf_image *image, const rf_pixels *pixels, const rf_reusable *earlier,
                        rf_encoded_image **encoded) {
    rf_encoded_image *made = calloc(1, sizeof *made);
    if (!made)
        return RF_OUT_OF_MEMORY(image->name);
    encoding work = {.format = format_of(image), .pixels = *pixels, .earlier = earlier};
    const rf_status status = encode_tiles(&work, image, made);
    rf_image_mask_free(&work.mask);
    rf_coder_free(work.coder);
    if (status == RF_OK)
        *encoded = made;
    else
        rf_encoded_image_free(made);
    return status;
}

rf_status rf_image_encode(const rf_image *image, const rf_pixels *pixels,
                          rf_encoded_image **encoded) {
    RF_REQUIRE(encoded);
    *encoded = NULL;
    RF_REQUIRE(image);
    RF_REQUIRE(pixels);
    rf_image description;
    rf_pixels arrays;
    RF_TRY(read_description(&description, image));
    RF_TRY(read_pixels(&arrays, pixels, &description));
    return encode(&description, &arrays, NULL, encoded);
}

static bool suits(const rf_disk_image *old, const rf_image *image) {
    const rf_sample_format format = format_of(image);
    return old->camera.width == image->camera.width && old->camera.height == image->camera.height &&
           old->planes == rf_planes_of(&format) && old->codec == RF_CODEC_LEVELS;
}

rf_status rf_encode_by_reuse(const rf_buffer *reusables, const rf_image *image, const uint8_t *mask,
                             rf_encoded_image **encoded) {
    rf_image description;
    RF_TRY(read_description(&description, image));
    const rf_pixels arrays = {.mask = (uint8_t *)mask};
    const rf_reusable *found;
    const size_t count = rf_reusables_find(reusables, description.source_tag, &found);
    for (size_t i = 0; i < count; i++) {
        if (!suits(found[i].image, &description))
            continue;
        const rf_status status = encode(&description, &arrays, &found[i], encoded);
        if (status != RF_ERROR_DAMAGED)
            return status;
    }
    return RF_OK;
}

uint64_t rf_encoded_image_bytes(const rf_encoded_image *encoded) {
    return encoded ? encoded->bytes.length : 0;
}

void rf_encoded_image_free(rf_encoded_image *encoded) {
    if (!encoded)
        return;
    free(encoded->name);
    free(encoded->tiles);
    rf_buffer_free(&encoded->bytes);
    free(encoded);
}
