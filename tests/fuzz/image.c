/* Reads the input as an image file in each role, and takes its pixels through each step that
 * packing has. */
#include "fuzz.h"

#include "alloc.h"
#include "decoders/image.h"
#include "files/bytes.h"
#include "planes/raster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* Larger images take time and reach no other code. */
enum { MAX_DECODED_BYTES = 1 << 20, MAX_RESAMPLED_PIXELS = 2048 };

/* Linking sends our calls of malloc here. A pixel that no decoder wrote then follows `filler`. */
static int filler;
void *real_malloc(size_t bytes) __asm__("__real_malloc");
void *filling_malloc(size_t bytes) __asm__("__wrap_malloc");
void *filling_malloc(size_t bytes) {
    void *memory = real_malloc(bytes);
    return memory ? memset(memory, filler, bytes) : NULL;
}

/* Or libpng would refuse nearly every mutation. A chunk is its length, type, data and checksum. */
static void mend_png_checksums(uint8_t *file, size_t size) {
    enum { SIGNATURE_BYTES = 8, FRAME_BYTES = 12 };
    if (size < SIGNATURE_BYTES || memcmp(file, "\x89PNG", 4) != 0)
        return;
    for (size_t at = SIGNATURE_BYTES; size - at >= FRAME_BYTES;) {
        const size_t length = load_unsigned(file + at, 4, true);
        if (length > size - at - FRAME_BYTES)
            return;
        const uint32_t checksum = crc32_z(0, file + at + 4, 4 + length);
        at += FRAME_BYTES + length;
        for (size_t i = 0; i < 4; i++)
            file[at - 1 - i] = (uint8_t)(checksum >> 8 * i);
    }
}

static raster upright_copy(const image_file *image) {
    const image_header *header = &image->header;
    raster plane = raster_of(header, allocate(image_bytes(header), 1));
    memcpy(plane.samples, image->pixels, image_bytes(header));
    require(turn_upright(&plane, header->orientation));
    return plane;
}

static void require_stored_size_and_free(raster plane, const block_grid *grid) {
    require(plane.width == grid->x.stored_px && plane.height == grid->y.stored_px);
    free(plane.samples);
}

/* The picture is the mask and the silhouette of an image that `grid` describes. */
static void use_as_masks(const image_file *image, const block_grid *grid, bool inverted) {
    raster mask = upright_copy(image);
    reduce_to_mask(&mask, image->header.lossy, inverted);
    require(fit_mask(&mask, grid) && keep_circle(&mask, grid, grid->x.image_px / 2.0));
    for (size_t i = 0; i < raster_pixels(&mask); i++)
        require(raster_get(&mask, i) % UINT8_MAX == 0);
    require_stored_size_and_free(mask, grid);

    raster silhouette = upright_copy(image);
    raster color = raster_like(&silhouette, grid->x.image_px, grid->y.image_px);
    reduce_to_silhouette(&silhouette, image->header.lossy, inverted);
    require(color.samples && fit_silhouette(&silhouette, grid) && add_alpha(&color, &silhouette));
    free(color.samples);
    free(silhouette.samples);
}

static void use_as_depth(const image_file *image, const block_grid *grid) {
    raster depth = upright_copy(image);
    require(fit_depth(&depth, grid, 0));
    const float *values = depth.samples;
    for (size_t i = 0; depth.bits == 32 && i < raster_pixels(&depth); i++)
        require(isfinite(values[i]) && values[i] >= 0);
    require_stored_size_and_free(depth, grid);
}

/* `choice` gives the downscaling, and the size of the image of which this one is a companion. */
static void resample(const image_file *image, uint32_t choice) {
    const uint32_t downscale = 1 + choice % 8;
    const block_grid other = make_block_grid(1 + choice / 8 % 32, 1 + choice / 256 % 32, downscale);
    if (image->header.channels == 1 && image->header.bits > 8)
        use_as_depth(image, &other);
    if (image->role == IMAGE_LAYER || image->header.kind != SAMPLES_UNSIGNED)
        return;
    use_as_masks(image, &other, choice >> 31);
    raster color = upright_copy(image);
    const block_grid own = make_block_grid(color.width, color.height, downscale);
    require(downscale_color(&color, &own));
    require_stored_size_and_free(color, &own);
}

/* Packing plans by a header that it has read alone, so the pixels must come with the same one. */
static bool decode(image_role role, const char *path, const image_header *alone, int fill_with,
                   image_file *image) {
    filler = fill_with;
    if (!image_read_as(role, path, IMAGE_WITH_PIXELS, image)) {
        require(image->message[0] && !image->pixels);
        return false;
    }
    const image_header *header = &image->header;
    require(header->width == alone->width && header->height == alone->height);
    require(header->channels == alone->channels && header->bits == alone->bits);
    require(header->kind == alone->kind);
    require(header->orientation == alone->orientation && header->lossy == alone->lossy);
    return true;
}

static bool read_image(image_role role, const char *path, uint32_t choice) {
    image_file first, second;
    if (!image_read_as(role, path, IMAGE_HEADER_ONLY, &first)) {
        require(first.message[0]);
        return false;
    }
    const image_header header = first.header;
    require(header.width && header.height && header.channels);
    require(header.channels <= 4 || role == IMAGE_LAYER);
    require(header.bits == 8 || header.bits == 16 || header.bits == 32);
    if (image_bytes(&header) + header.decoder_bytes > MAX_DECODED_BYTES ||
        !decode(role, path, &header, 0x55, &first))
        return false;
    require(decode(role, path, &header, 0xaa, &second));
    require(memcmp(first.pixels, second.pixels, image_bytes(&header)) == 0);
    if (header.width * header.height <= MAX_RESAMPLED_PIXELS)
        resample(&first, choice);
    free(first.pixels);
    free(second.pixels);
    return true;
}

bool fuzz_target(const char *scratch, const uint8_t *input, size_t size) {
    uint8_t *file = memcpy(allocate(size, 1), input, size);
    mend_png_checksums(file, size);
    char *path = write_input(scratch, file, size);
    bool accepted = false;
    for (image_role role = IMAGE_PICTURE; role <= IMAGE_LAYER; role++)
        accepted |= read_image(role, path, crc32_z(0, input, size));
    free(path);
    free(file);
    return accepted;
}
