#include "store/encode.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "base/vectorised.h"
#include "codecs/levels/levels.h"
#include "store/floats.h"
#include "store/mask.h"
#include "store/reuse.h"
#include "store/spool.h"

static rf_status check_description(const rf_image *image) {
    RF_TRY(rf_camera_check(&image->camera));
    RF_TRY(rf_reserved_check(image->reserved, "rf_image"));
    if ((uint32_t)image->split >= RF_SPLIT_ALL)
        return RF_FAIL(RF_ERROR_ARGUMENT, "its split is %d; it must be train, val or test",
                       (int)image->split);
    RF_TRY(rf_check_color(image));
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

rf_status rf_read_description(rf_image *image, const rf_image *given) {
    RF_TRY(RF_READ_STRUCT(rf_image, image, given));
    if (!image->name || !*image->name || strlen(image->name) > RF_MAX_NAME_BYTES)
        return RF_FAIL(RF_ERROR_ARGUMENT, "an image needs a name of 1 to %d bytes",
                       RF_MAX_NAME_BYTES);
    const rf_status status = check_description(image);
    return status == RF_OK ? RF_OK : RF_FAIL(status, "%s: %s", image->name, rf_last_error());
}

rf_status rf_check_depth(const rf_image *image, const rf_pixels *pixels) {
    if (!pixels->depth != !image->depth_type)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: set both rf_pixels.depth and depth_type, or neither",
                       image->name);
    return RF_OK;
}

static uint32_t planes_of(const rf_image *image) {
    const rf_sample_format format = rf_format_of_image(image);
    return rf_planes_of(&format);
}

uint64_t rf_hash_pixels(const rf_image *image, const rf_pixels *pixels) {
    const rf_sample_format format = rf_format_of_image(image);
    const size_t count = (size_t)image->camera.width * image->camera.height;
    const uint64_t hash = rf_hash(pixels->color, count * rf_color_bytes(&format), planes_of(image));
    return pixels->depth ? rf_hash(pixels->depth, count * rf_depth_bytes(&format), hash) : hash;
}

/* ---- Tiles from any source ------------------------------------------------------------------ */

static rf_disk_image record_of(const rf_image *image, const rf_tile_supplier *supplier) {
    return (rf_disk_image){
        .camera = image->camera,
        .depth_scale = image->depth_type ? image->depth_scale : 0,
        .near = image->near,
        .far = image->far,
        .time = image->has_time ? image->time : 0,
        .pixel_hash = supplier->pixel_hash,
        .source_tag = image->source_tag,
        .planes = planes_of(image),
        .codec = (uint16_t)supplier->codec,
        .split = (uint8_t)image->split,
        .flags = (image->has_time ? RF_IMAGE_HAS_TIME : 0) |
                 (image->is_premultiplied ? RF_IMAGE_IS_PREMULTIPLIED : 0),
    };
}

typedef struct encoding {
    const rf_tile_supplier *supplier;
    rf_coder *coder;
    rf_buffer finite; /* a flag for each pixel; only for an image that may have NaN or infinity */
    rf_image_mask mask;
} encoding;

static rf_status find_nonfinite_pixels(encoding *work, rf_encoded_image *encoded) {
    rf_disk_image *record = &encoded->record;
    RF_TRY(rf_buffer_reserve(&work->finite, (size_t)record->camera.width * record->camera.height));
    uint8_t *planes[RF_PLANES];
    rf_coder_tile_planes(work->coder, record->planes, planes);
    for (uint32_t tile = 0; tile < rf_image_tile_count(record); tile++) {
        RF_TRY(work->supplier->load(work->supplier->context, work->coder, record, tile));
        encoded->nonfinite_pixels += rf_mark_finite(record, tile, planes, work->finite.data);
    }
    record->flags |= encoded->nonfinite_pixels ? RF_IMAGE_HAS_NONFINITE : 0;
    return RF_OK;
}

static rf_status append_tiles(encoding *work, const rf_image *image, const uint8_t *mask,
                              rf_encoded_image *encoded) {
    rf_disk_image *record = &encoded->record;
    *record = record_of(image, work->supplier);
    encoded->name = strdup(image->name);
    encoded->tiles = calloc(rf_image_tile_count(record), sizeof *encoded->tiles);
    if (!encoded->name || !encoded->tiles)
        return RF_OUT_OF_MEMORY(image->name);
    RF_TRY(rf_coder_create(record->planes, &work->coder));
    if (work->supplier->load)
        RF_TRY(find_nonfinite_pixels(work, encoded));
    RF_TRY(rf_image_mask_build(&work->mask, record, mask, work->finite.data));

    for (uint32_t tile = 0; tile < work->mask.tile_count; tile++) {
        RF_TRY(rf_image_mask_write(&work->mask, work->coder->compressor, record, tile,
                                   &encoded->tiles[tile], &encoded->bytes));
        RF_TRY(work->supplier->append(work->supplier->context, work->coder, encoded, tile));
    }
    return RF_OK;
}

rf_status rf_encode_tiles(const rf_image *image, const uint8_t *mask,
                          const rf_tile_supplier *supplier, rf_encoded_image **encoded) {
    rf_encoded_image *made = calloc(1, sizeof *made);
    if (!made)
        return RF_OUT_OF_MEMORY(image->name);
    encoding work = {.supplier = supplier};
    const rf_status status = append_tiles(&work, image, mask, made);
    rf_image_mask_free(&work.mask);
    rf_coder_free(work.coder);
    rf_buffer_free(&work.finite);
    if (status == RF_OK)
        *encoded = made;
    else
        rf_encoded_image_free(made);
    return status;
}

/* ---- From pixels ---------------------------------------------------------------------------- */

/* A tile's rows are too short and too far apart for the hardware prefetcher. */
enum { ROWS_AHEAD = 4, CACHE_LINE_BYTES = 64 };

RF_INLINED void prefetch(const uint8_t *memory, size_t bytes) {
    for (size_t byte = 0; byte < bytes; byte += CACHE_LINE_BYTES)
        __builtin_prefetch(memory + byte);
}

void rf_split_tile(const rf_disk_image *image, uint32_t tile, const rf_pixels *pixels,
                   uint8_t *const planes[RF_PLANES]) {
    rf_sample_format format;
    (void)rf_sample_format_of(image->planes, &format);
    const rf_tile_shape shape = rf_tile_shape_of(image, tile);
    const size_t pitch = image->camera.width, pixel_bytes = rf_color_bytes(&format);
    const size_t corner = (shape.row * pitch + shape.column) * RF_TILE_SIDE;
    for (size_t y = 0; y < shape.height; y++) {
        if (y + ROWS_AHEAD < shape.height)
            prefetch((uint8_t *)pixels->color + (corner + (y + ROWS_AHEAD) * pitch) * pixel_bytes,
                     shape.width * pixel_bytes);
        rf_planes_from_pixels(&format, pixels, planes,
                              (rf_pixel_run){corner + y * pitch, y * shape.width, shape.width});
    }
}

static rf_status load_pixels(void *pixels, rf_coder *coder, const rf_disk_image *record,
                             uint32_t tile) {
    uint8_t *planes[RF_PLANES];
    rf_coder_tile_planes(coder, record->planes, planes);
    rf_split_tile(record, tile, pixels, planes);
    return RF_OK;
}

static rf_status append_levels(void *pixels, rf_coder *coder, rf_encoded_image *encoded,
                               uint32_t tile) {
    const rf_disk_image *record = &encoded->record;
    RF_TRY(load_pixels(pixels, coder, record, tile));
    return rf_levels_encode(coder, record, tile, &encoded->tiles[tile], &encoded->bytes);
}

static rf_status read_pixels(rf_pixels *pixels, const rf_pixels *given, const rf_image *image) {
    RF_TRY(RF_READ_STRUCT(rf_pixels, pixels, given));
    if (!pixels->color)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: rf_pixels.color must not be NULL", image->name);
    if (pixels->alpha)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: rf_pixels.alpha goes only with a JPEG file; make it the last channel "
                       "of rf_pixels.color",
                       image->name);
    return rf_check_depth(image, pixels);
}

rf_status rf_image_encode(const rf_image *image, const rf_pixels *pixels,
                          rf_encoded_image **encoded) {
    RF_REQUIRE(encoded);
    *encoded = NULL;
    RF_REQUIRE(image);
    RF_REQUIRE(pixels);
    rf_image description;
    rf_pixels arrays;
    RF_TRY(rf_read_description(&description, image));
    RF_TRY(read_pixels(&arrays, pixels, &description));
    const rf_tile_supplier supplier = {RF_CODEC_LEVELS, rf_hash_pixels(&description, &arrays),
                                       append_levels, &arrays,
                                       description.is_float ? load_pixels : NULL};
    return rf_encode_tiles(&description, arrays.mask, &supplier, encoded);
}

/* ---- From an earlier store ------------------------------------------------------------------ */

static rf_status pick_from_copy(rf_coder *coder, rf_encoded_image *encoded, uint32_t tile) {
    const rf_disk_image *record = &encoded->record;
    const rf_disk_tile *entry = &encoded->tiles[tile];
    const rf_coded_tile copy = {record, entry, tile, encoded->bytes.data + entry->offset, false};
    if (!rf_codec_of(record)->decode_whole(coder, &copy, NULL))
        return RF_ERROR_DAMAGED;
    uint8_t *planes[RF_PLANES];
    rf_coder_tile_planes(coder, record->planes, planes);
    const rf_tile_colors colors = {
        {planes[RF_PLANE_GREEN], planes[RF_PLANE_RED], planes[RF_PLANE_BLUE]},
        .step = 1,
        .pitch = rf_tile_shape_of(record, tile).width};
    return rf_spool_pick(coder, record, tile, &colors, &encoded->picks);
}

static rf_status append_copy(void *earlier, rf_coder *coder, rf_encoded_image *encoded,
                             uint32_t tile) {
    RF_TRY(rf_reusable_copy_tile(earlier, tile, &encoded->tiles[tile], &encoded->bytes));
    return rf_is_spooled(&encoded->record) ? pick_from_copy(coder, encoded, tile) : RF_OK;
}

static rf_status load_copy(void *earlier, rf_coder *coder, const rf_disk_image *record,
                           uint32_t tile) {
    rf_disk_tile entry = {0};
    rf_buffer bytes = {0};
    rf_status status = rf_reusable_copy_tile(earlier, tile, &entry, &bytes);
    const rf_coded_tile copy = {record, &entry, tile, bytes.data, false};
    if (status == RF_OK && !rf_codec_of(record)->decode_whole(coder, &copy, NULL))
        status = RF_ERROR_DAMAGED;
    rf_buffer_free(&bytes);
    return status;
}

static bool suits(const rf_disk_image *old, const rf_image *image) {
    return old->camera.width == image->camera.width && old->camera.height == image->camera.height &&
           old->planes == planes_of(image) && rf_image_is_decodable(old);
}

rf_status rf_encode_by_reuse(const rf_buffer *reusables, const rf_image *image, const uint8_t *mask,
                             rf_encoded_image **encoded) {
    rf_image description;
    RF_TRY(rf_read_description(&description, image));
    const rf_reusable *found;
    const size_t count = rf_reusables_find(reusables, description.source_tag, &found);
    for (size_t i = 0; i < count; i++) {
        rf_reusable earlier = found[i];
        if (!suits(earlier.image, &description))
            continue;
        const rf_tile_supplier supplier = {
            earlier.image->codec, earlier.image->pixel_hash, append_copy, &earlier,
            earlier.image->flags & RF_IMAGE_HAS_NONFINITE ? load_copy : NULL};
        const rf_status status = rf_encode_tiles(&description, mask, &supplier, encoded);
        if (status != RF_ERROR_DAMAGED)
            return status;
    }
    return RF_OK;
}

/* ---- The result ----------------------------------------------------------------------------- */

uint64_t rf_encoded_image_bytes(const rf_encoded_image *encoded) {
    return encoded ? encoded->bytes.length : 0;
}

rf_status rf_encoded_image_get_info(const rf_encoded_image *encoded, rf_encoded_info *info) {
    RF_REQUIRE(encoded);
    RF_REQUIRE(info);
    const rf_encoded_info ours = {.warning = encoded->warning,
                                  .why_not_kept = encoded->why_not_kept,
                                  .codec = encoded->record.codec,
                                  .nonfinite_pixels = encoded->nonfinite_pixels};
    return RF_WRITE_STRUCT(rf_encoded_info, info, &ours);
}

void rf_encoded_image_free(rf_encoded_image *encoded) {
    if (!encoded)
        return;
    free(encoded->name);
    free(encoded->tiles);
    free(encoded->warning);
    rf_buffer_free(&encoded->bytes);
    rf_buffer_free(&encoded->picks);
    rf_buffer_free(&encoded->layers);
    rf_buffer_free(&encoded->maps);
    rf_buffer_free(&encoded->slabs);
    free(encoded);
}
