#include "store/encode.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "geometry/camera.h"
#include "store/planes.h"
#include "store/tile.h"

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
                       "its near, far and time are %g, %g and %g; all must be "
                       "finite",
                       image->near, image->far, image->time);
    return RF_OK;
}

static rf_status check_image(const rf_image *image, const rf_pixels *pixels) {
    if (!image->name || !*image->name || strlen(image->name) > RF_MAX_NAME_BYTES)
        return RF_FAIL(RF_ERROR_ARGUMENT, "an image needs a name of 1 to %d bytes",
                       RF_MAX_NAME_BYTES);
    rf_status status = check_description(image);
    if (status == RF_OK && !pixels->color)
        status = RF_FAIL(RF_ERROR_ARGUMENT, "rf_pixels.color must not be NULL");
    if (status == RF_OK && !pixels->depth != !image->depth_type)
        status = RF_FAIL(RF_ERROR_ARGUMENT, "set both rf_pixels.depth and depth_type, or neither");
    return status == RF_OK ? RF_OK : RF_FAIL(status, "%s: %s", image->name, rf_last_error());
}

static rf_disk_image record_of(const rf_image *image, const rf_sample_format *format) {
    return (rf_disk_image){
        .camera = image->camera,
        .depth_scale = image->depth_type ? image->depth_scale : 0,
        .near = image->near,
        .far = image->far,
        .time = image->has_time ? image->time : 0,
        .planes = rf_planes_of(format),
        .codec = RF_CODEC_LEVELS,
        .split = (uint8_t)image->split,
        .flags = image->has_time ? RF_IMAGE_HAS_TIME : 0,
    };
}

/* A lens has rays in a convex region, so a few probes stand for the tile. */
static bool has_all_rays(const rf_view *view, const rf_tile_shape *shape) {
    for (uint32_t j = 0; j <= 4; j++)
        for (uint32_t i = 0; i <= 4; i++)
            if (!rf_pixel_has_ray(view, shape->column * RF_TILE_SIDE + (shape->width - 1) * i / 4,
                                  shape->row * RF_TILE_SIDE + (shape->height - 1) * j / 4))
                return false;
    return true;
}

/* Returns whether any pixel of the tile is left out; if so, `bitmaps` says which. */
static bool build_mask(const rf_camera *camera, const uint8_t *mask, const rf_tile_shape *shape,
                       rf_tile_mask *bitmaps) {
    rf_world world;
    (void)rf_world_init(&world, NULL);
    const rf_view view = rf_view_of(camera, &world);
    const bool all_rays = has_all_rays(&view, shape);
    if (all_rays && !mask)
        return false;

    bool any_left_out = false;
    memset(bitmaps, 0, sizeof *bitmaps);
    for (uint32_t j = 0, y = shape->row * RF_TILE_SIDE; j < shape->height; j++, y++) {
        for (uint32_t i = 0, x = shape->column * RF_TILE_SIDE; i < shape->width; i++, x++) {
            const bool ray = all_rays || rf_pixel_has_ray(&view, x, y);
            const bool usable = ray && (!mask || mask[(size_t)y * camera->width + x]);
            const uint32_t byte = (j * RF_TILE_SIDE + i) / 8;
            bitmaps->bits[RF_COVER_USABLE][byte] |= usable ? 1U << i % 8 : 0;
            bitmaps->bits[RF_COVER_WITH_RAY][byte] |= ray ? 1U << i % 8 : 0;
            any_left_out |= !usable;
        }
    }
    return any_left_out;
}

static void hash_pixels(rf_disk_image *record, const rf_sample_format *format,
                        const rf_pixels *pixels) {
    const size_t count = (size_t)record->camera.width * record->camera.height;
    record->pixel_hash = rf_hash(pixels->color, count * rf_color_bytes(format), record->planes);
    if (pixels->depth)
        record->pixel_hash =
            rf_hash(pixels->depth, count * rf_depth_bytes(format), record->pixel_hash);
}

/* Hashes the bitmaps, so that masks which mean the same give the same store. */
static void hash_mask(rf_coder *coder, rf_disk_image *record, const uint8_t *mask) {
    for (uint32_t tile = 0; tile < rf_image_tile_count(record); tile++) {
        const rf_tile_shape shape = rf_tile_shape_of(record, tile);
        if (build_mask(&record->camera, mask, &shape, &coder->mask))
            record->mask_hash = rf_hash(&coder->mask, sizeof coder->mask, record->mask_hash + tile);
    }
}

static rf_status encode_tiles(rf_coder *coder, rf_encoded_image *encoded,
                              const rf_sample_format *format, const rf_pixels *pixels) {
    rf_disk_image *record = &encoded->record;
    uint8_t *planes[RF_PLANES];
    rf_coder_tile_planes(coder, record->planes, planes);
    hash_pixels(record, format, pixels);
    hash_mask(coder, record, pixels->mask);

    for (uint32_t tile = 0; tile < rf_image_tile_count(record); tile++) {
        const rf_tile_shape shape = rf_tile_shape_of(record, tile);
        rf_disk_tile *entry = &encoded->tiles[tile];
        const bool masked = build_mask(&record->camera, pixels->mask, &shape, &coder->mask);
        RF_TRY(rf_tile_encode_mask(coder, record, tile, masked, entry, &encoded->bytes));

        const size_t corner =
            ((size_t)shape.row * record->camera.width + shape.column) * RF_TILE_SIDE;
        for (size_t y = 0; y < shape.height; y++)
            rf_planes_from_pixels(
                format, pixels, planes,
                (rf_pixel_run){corner + y * record->camera.width, y * shape.width, shape.width});
        RF_TRY(rf_tile_encode_levels(coder, record, tile, entry, &encoded->bytes));
    }
    return RF_OK;
}

static rf_status encode(rf_encoded_image *encoded, const rf_image *image, const rf_pixels *pixels) {
    const rf_sample_format format = {image->channels, image->bits, image->depth_type};
    encoded->record = record_of(image, &format);
    encoded->name = strdup(image->name);
    encoded->tiles = calloc(rf_image_tile_count(&encoded->record), sizeof *encoded->tiles);
    if (!encoded->name || !encoded->tiles)
        return RF_OUT_OF_MEMORY(image->name);

    rf_coder *coder;
    RF_TRY(rf_coder_create(encoded->record.planes, &coder));
    const rf_status status = encode_tiles(coder, encoded, &format, pixels);
    rf_coder_free(coder);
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
    RF_TRY(RF_READ_STRUCT(rf_image, &description, image));
    RF_TRY(RF_READ_STRUCT(rf_pixels, &arrays, pixels));
    RF_TRY(check_image(&description, &arrays));

    rf_encoded_image *made = calloc(1, sizeof *made);
    if (!made)
        return RF_OUT_OF_MEMORY(description.name);
    const rf_status status = encode(made, &description, &arrays);
    if (status == RF_OK)
        *encoded = made;
    else
        rf_encoded_image_free(made);
    return status;
}

void rf_encoded_image_free(rf_encoded_image *encoded) {
    if (!encoded)
        return;
    free(encoded->name);
    free(encoded->tiles);
    rf_buffer_free(&encoded->bytes);
    free(encoded);
}
