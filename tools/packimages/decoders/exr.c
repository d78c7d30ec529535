/* OpenEXR files of one part, in scan lines or tiles. Values come as they are saved. */
#include "exr_channels.h"

#include "files/bytes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { DEEP_FLAG = 0x800, MULTIPART_FLAG = 0x1000 };

/* The most scan lines that any EXR compression puts in one block. */
enum { MAX_BLOCK_LINES = 256 };

static bool fail_as_damaged(image_file *image, const char *cause) {
    return image_fail(image, "the EXR is truncated or damaged (%s); copy it again", cause);
}

static bool read_version(FILE *file, uint64_t file_bytes, int *version, image_file *image) {
    uint8_t bytes[EXR_HEADER_OFFSET - EXR_VERSION_OFFSET];
    if (file_bytes < EXR_HEADER_OFFSET)
        return fail_as_damaged(image, "it ends early");
    if (!image_read_bytes(file, EXR_VERSION_OFFSET, sizeof bytes, bytes, image))
        return false;
    *version = (int)load_unsigned(bytes, sizeof bytes, false);
    if (*version & DEEP_FLAG)
        return image_fail(image, "the EXR is deep; flatten it, as with `oiiotool --flatten`");
    if (*version & MULTIPART_FLAG)
        return image_fail(image, "the EXR has several parts; save the right one in a file of its "
                                 "own, as with `oiiotool --subimage`");
    return true;
}

static uint32_t window_side(int32_t first, int32_t last) {
    return (uint32_t)((int64_t)last - first + 1);
}

/* OpenEXR holds up to four buffers for a block, each with every channel, chosen or not. */
static uint64_t block_bytes(const exr_layout *layout, const image_header *header) {
    const uint64_t width = MAX(header->width, layout->tile_width);
    const uint64_t lines = layout->tile_height ? layout->tile_height : MAX_BLOCK_LINES;
    return 4 * width * lines * layout->channel_count * sizeof(float);
}

static bool fill_header(const exr_layout *layout, size_t chosen, image_file *image) {
    if (memcmp(&layout->data, &layout->display, sizeof layout->data) != 0)
        return image_fail(image, "the EXR's data window is not its display window, so it is "
                                 "cropped or has a rim; mend that with `oiiotool --croptofull`");
    if (layout->tile_width > RF_MAX_IMAGE_SIDE || layout->tile_height > RF_MAX_IMAGE_SIDE)
        return fail_as_damaged(image, "its tiles are larger than any image");
    for (size_t i = 0; i < layout->channel_count; i++)
        if (layout->channels[i].subsampled)
            return image_fail(image, "the EXR's channels are subsampled; save it as RGB");
    image_header *header = &image->header;
    *header = (image_header){
        .width = window_side(layout->data.left, layout->data.right),
        .height = window_side(layout->data.top, layout->data.bottom),
        .channels = (uint32_t)chosen,
        .bits = 16,
        .kind = SAMPLES_FLOAT,
        .premultiplied = image->role == IMAGE_PICTURE && chosen % 2 == 0,
    };
    for (size_t i = 0; i < chosen; i++) {
        if (layout->channels[i].type != EXR_HALF)
            header->bits = 32;
        if (layout->channels[i].type == EXR_UINT)
            header->kind = SAMPLES_WIDE_INTEGER;
    }
    header->decoder_bytes = block_bytes(layout, header);
    return true;
}

/* Keeps the first of each pixel's three samples, if the others repeat it. */
static bool reduce_grey(image_file *image) {
    const size_t bytes = image->header.bits / 8;
    uint8_t *samples = image->pixels;
    for (size_t i = 0; i < (size_t)image->header.width * image->header.height; i++) {
        const uint8_t *pixel = samples + 3 * i * bytes;
        if (memcmp(pixel, pixel + bytes, 2 * bytes) != 0)
            return image_fail(image, "the EXR's R, G and B differ, so it is no depth map; save "
                                     "the right one alone, as with `oiiotool --ch Z=R`");
        memmove(samples + i * bytes, pixel, bytes);
    }
    return true;
}

static bool read_chosen(FILE *file, exr_layout *layout, image_extent extent, image_file *image) {
    const size_t chosen = exr_choose_channels(layout, image);
    if (!chosen || !fill_header(layout, chosen, image) || !image_prepare(image, extent))
        return false;
    image_header *header = &image->header;
    const bool is_grey_depth = image->role == IMAGE_DEPTH && chosen == 3;
    if (is_grey_depth) {
        header->channels = 1;
        header->decoder_bytes += 2 * image_bytes(header);
    }
    if (extent == IMAGE_HEADER_ONLY)
        return true;
    char cause[EXR_CAUSE_BYTES];
    if (!exr_read_pixels(file, layout, chosen, header->bits == 16 ? EXR_HALF : EXR_FLOAT,
                         image->pixels, cause))
        return fail_as_damaged(image, cause);
    return !is_grey_depth || reduce_grey(image);
}

bool decode_exr(FILE *file, image_extent extent, image_file *image) {
    uint64_t file_bytes;
    int version = 0;
    if (!image_measure_file(file, &file_bytes, image) ||
        !read_version(file, file_bytes, &version, image))
        return false;
    exr_layout layout;
    char cause[EXR_CAUSE_BYTES];
    const bool decoded = exr_read_layout(file, file_bytes, version, &layout, cause)
                             ? read_chosen(file, &layout, extent, image)
                             : fail_as_damaged(image, cause);
    free(layout.channels);
    return decoded;
}
