/* The writer's calls that take JPEG files. No other file refers to them, so a program that is
 * linked statically needs libjpeg only if it calls them. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "codecs/jpeg/encoder.h"
#include "codecs/jpeg/file.h"
#include "codecs/jpeg/jpeg.h"
#include "codecs/levels/levels.h"
#include "format/planes.h"
#include "store/encode.h"
#include "store/spool.h"

typedef struct transcoding {
    rf_jpeg_file file;
    rf_pixels pixels;
    uint32_t channels;
    rf_jpeg_encoder *encoder;
} transcoding;

static rf_status give_up(transcoding *work, const char *why) {
    work->file.why_not_kept = why;
    return RF_ERROR_UNSUPPORTED;
}

/* libjpeg's pixels of a tile. */
static rf_tile_colors colors_of(const transcoding *work, const rf_tile_shape *shape) {
    const size_t step = work->channels, pitch = step * work->file.blocks.width;
    const uint8_t *corner =
        work->file.color + (shape->row * pitch + shape->column * step) * RF_TILE_SIDE;
    if (work->file.blocks.sampling == RF_JPEG_GREY)
        return (rf_tile_colors){{corner}, step, pitch};
    return (rf_tile_colors){{corner + 1, corner, corner + 2}, step, pitch};
}

static rf_status append_other_planes(const transcoding *work, rf_coder *coder,
                                     rf_encoded_image *encoded, uint32_t tile) {
    const rf_disk_image others = rf_jpeg_other_planes(&encoded->record);
    if (!others.planes)
        return RF_OK;
    uint8_t *planes[RF_PLANES];
    rf_coder_tile_planes(coder, others.planes, planes);
    for (size_t unwanted = RF_PLANE_GREEN; unwanted <= RF_PLANE_BLUE; unwanted++)
        planes[unwanted] = coder->residuals + unwanted * RF_TILE_PIXELS;
    rf_split_tile(&encoded->record, tile, &work->pixels, planes);
    return rf_levels_encode(coder, &others, tile, &encoded->tiles[tile], &encoded->bytes);
}

static bool decodes_to(rf_coder *coder, const rf_encoded_image *encoded, uint32_t tile,
                       const rf_tile_colors *expected) {
    const rf_tile_shape shape = rf_tile_shape_of(&encoded->record, tile);
    const rf_disk_tile *entry = &encoded->tiles[tile];
    const rf_coded_tile coded = {&encoded->record, entry, tile, encoded->bytes.data + entry->offset,
                                 false};
    if (!rf_jpeg_codec.decode_whole(coder, &coded, NULL))
        return false;
    uint8_t *planes[RF_PLANES], differences = 0;
    rf_coder_tile_planes(coder, encoded->record.planes, planes);
    for (size_t plane = RF_PLANE_GREEN; plane <= RF_PLANE_BLUE && expected->planes[plane]; plane++)
        for (size_t y = 0; y < shape.height; y++)
            for (size_t x = 0; x < shape.width; x++)
                differences |= planes[plane][y * shape.width + x] ^
                               expected->planes[plane][y * expected->pitch + x * expected->step];
    return differences == 0;
}

/* The checks of the file and of each block prove that the pixels come back exactly, given how
 * libjpeg-turbo rounds. Decoding the first and last tiles shows that this libjpeg does round so. */
static rf_status append_tile(void *context, rf_coder *coder, rf_encoded_image *encoded,
                             uint32_t tile) {
    transcoding *work = context;
    const rf_disk_image *record = &encoded->record;
    const rf_tile_shape shape = rf_tile_shape_of(record, tile);
    rf_disk_tile *entry = &encoded->tiles[tile];
    RF_TRY(append_other_planes(work, coder, encoded, tile));
    for (uint32_t level = 0; level < RF_LEVELS - 1; level++)
        entry->level_end[level] = (uint32_t)(encoded->bytes.length - entry->offset);

    const rf_status status =
        rf_jpeg_encode_part(work->encoder, &shape, rf_jpeg_seed(record, tile), &encoded->bytes);
    if (status == RF_ERROR_UNSUPPORTED)
        return give_up(work, "it has coefficients so large that decoders disagree on its pixels");
    RF_TRY(status);
    entry->level_end[RF_LEVELS - 1] = (uint32_t)(encoded->bytes.length - entry->offset);

    /* Leaves room for the largest mask, since a writer that reuses the tile may give it another. */
    if (entry->level_end[RF_LEVELS - 1] - entry->mask_bytes >
        rf_tile_bound(record->planes) - rf_chunk_bound(sizeof(rf_tile_mask)))
        return give_up(work, "its blocks take more room than its pixels");
    const rf_tile_colors colors = colors_of(work, &shape);
    const bool is_probe = tile == 0 || tile + 1 == rf_image_tile_count(record);
    if (is_probe && !decodes_to(coder, encoded, tile, &colors))
        return give_up(work, "this libjpeg does not decode it as libjpeg-turbo does");
    return rf_spool_pick(coder, record, tile, &colors, &encoded->picks);
}

static rf_status transcode(transcoding *work, const rf_image *image, rf_encoded_image **encoded) {
    if (!work->file.why_not_kept) {
        const rf_tile_supplier supplier = {RF_CODEC_JPEG, rf_hash_pixels(image, &work->pixels),
                                           append_tile, work, NULL};
        RF_TRY(rf_jpeg_encoder_create(&work->file.blocks, &work->encoder));
        const rf_status status = rf_encode_tiles(image, work->pixels.mask, &supplier, encoded);
        if (!work->file.why_not_kept)
            return status;
    }
    return rf_image_encode(image, &work->pixels, encoded);
}

static rf_status add_remarks(const rf_jpeg_file *file, rf_encoded_image *encoded) {
    encoded->why_not_kept = file->why_not_kept;
    encoded->warning = *file->warning ? strdup(file->warning) : NULL;
    return *file->warning && !encoded->warning ? RF_OUT_OF_MEMORY(encoded->name) : RF_OK;
}

static rf_status encode_file(transcoding *work, rf_image *image, const void *jpeg,
                             size_t jpeg_bytes, rf_encoded_image **encoded) {
    if (work->pixels.color)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the JPEG file gives the colours, so rf_pixels.color must be NULL",
                       image->name);
    if (image->is_float)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: a JPEG file holds no floats; clear is_float",
                       image->name);
    RF_TRY(rf_check_depth(image, &work->pixels));
    RF_TRY(rf_jpeg_file_read(&work->file, image, jpeg, jpeg_bytes, work->pixels.alpha));
    work->channels = image->channels;
    work->pixels.color = work->file.color;
    work->pixels.alpha = NULL;
    RF_TRY(transcode(work, image, encoded));
    return add_remarks(&work->file, *encoded);
}

/* Channels and bits of 0 stay so, until the file gives them. */
static rf_status read_description(rf_image *image, const rf_image *given) {
    RF_TRY(RF_READ_STRUCT(rf_image, image, given));
    rf_image complete = *image, checked;
    complete.channels = image->channels ? image->channels : 1;
    complete.bits = image->bits ? image->bits : 8;
    complete.is_float = 0;
    return rf_read_description(&checked, &complete);
}

rf_status rf_image_encode_jpeg(const rf_image *image, const void *jpeg, size_t jpeg_bytes,
                               const rf_pixels *others, rf_encoded_image **encoded) {
    RF_REQUIRE(encoded);
    *encoded = NULL;
    RF_REQUIRE(image);
    RF_REQUIRE(jpeg);
    rf_image description;
    RF_TRY(read_description(&description, image));
    transcoding work = {0};
    RF_TRY(RF_READ_STRUCT(rf_pixels, &work.pixels, others));

    const rf_status status = encode_file(&work, &description, jpeg, jpeg_bytes, encoded);
    rf_jpeg_encoder_free(work.encoder);
    rf_jpeg_file_free(&work.file);
    if (status != RF_OK) {
        rf_encoded_image_free(*encoded);
        *encoded = NULL;
    }
    return status;
}

rf_status rf_writer_add_jpeg(rf_writer *writer, const rf_image *image, const void *jpeg,
                             size_t jpeg_bytes, const rf_pixels *others) {
    rf_encoded_image *encoded;
    RF_TRY(rf_image_encode_jpeg(image, jpeg, jpeg_bytes, others, &encoded));
    const rf_status status = rf_writer_append(writer, encoded);
    rf_encoded_image_free(encoded);
    return status;
}
