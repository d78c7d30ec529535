/* The depth and normal maps of COLMAP's dense stereo. The text WIDTH&HEIGHT&CHANNELS& is followed
 * by little-endian floats, one channel after another. */
#include "decoder.h"

#include "files/bytes.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER_BYTES = 32 };

/* Returns the header's length, or 0 if the text does not start with one. */
static size_t read_header(const char *text, uint32_t sides[3]) {
    const char *at = text;
    for (int i = 0; i < 3; i++) {
        const size_t digits = strspn(at, "0123456789");
        if (*at == '0' || digits == 0 || digits > 6 || at[digits] != '&')
            return 0;
        sides[i] = (uint32_t)strtoul(at, NULL, 10);
        at += digits + 1;
    }
    return (size_t)(at - text);
}

bool starts_like_colmap_map(const char *text) {
    return read_header(text, (uint32_t[3]){0}) > 0;
}

static bool read_channels(FILE *file, uint64_t offset, image_file *image) {
    const size_t width = image->header.width, channels = image->header.channels;
    const size_t row_bytes = width * sizeof(float);
    uint8_t *row = malloc(row_bytes);
    if (!row)
        return image_fail_for_memory();
    bool done = true;
    for (size_t channel = 0; channel < channels; channel++) {
        for (size_t y = 0; done && y < image->header.height; y++, offset += row_bytes) {
            done = image_read_bytes(file, offset, row_bytes, row, image);
            for (size_t x = 0; done && x < width; x++)
                image_set_sample(image, (y * width + x) * channels + channel,
                                 float_value(load_unsigned(row + 4 * x, 4, false), 4));
        }
    }
    free(row);
    return done;
}

bool decode_colmap_map(FILE *file, image_extent extent, image_file *image) {
    uint64_t file_bytes;
    char text[MAX_HEADER_BYTES + 1] = "";
    if (!image_read_start(file, MAX_HEADER_BYTES, text, &file_bytes, image))
        return false;
    uint32_t sides[3] = {0};
    const size_t offset = read_header(text, sides);
    image->header = (image_header){.width = sides[0],
                                   .height = sides[1],
                                   .channels = sides[2],
                                   .bits = 32,
                                   .kind = SAMPLES_FLOAT};
    if (!image_prepare(image, IMAGE_HEADER_ONLY))
        return false;
    if ((sides[2] != 1 && sides[2] != 3) || file_bytes != offset + image_bytes(&image->header))
        return image_fail(image, "COLMAP's map is truncated or damaged; copy it again");
    return extent == IMAGE_HEADER_ONLY ||
           (image_prepare(image, extent) && read_channels(file, offset, image));
}
