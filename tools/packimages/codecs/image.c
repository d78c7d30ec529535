#include "codec.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct file_type {
    const char *name;
    size_t signature_offset;
    const char *signature;
    image_decoder *decode; /* NULL for a type that is known only to be refused by name */
} file_type;

static const file_type file_types[] = {
    {"PNG", 0, "\x89PNG", decode_png},
    {"JPEG", 0, "\xff\xd8\xff", decode_jpeg},
    {"TIFF or camera raw", 0, "II*", NULL},
    {"TIFF or camera raw", 0, "MM", NULL},
    {"WebP", 8, "WEBP", NULL},
    {"HEIC, AVIF or video", 4, "ftyp", NULL},
    {"OpenEXR", 0, "v/1\x01", NULL},
    {"GIF", 0, "GIF8", NULL},
    {"BMP", 0, "BM", NULL},
};

bool image_fail(image_file *image, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(image->message, sizeof image->message, format, arguments);
    va_end(arguments);
    return false;
}

bool image_fail_for_memory(image_file *image) {
    image->out_of_memory = true;
    return image_fail(image, IMAGE_OUT_OF_MEMORY);
}

uint64_t image_bytes(const image_header *header) {
    return (uint64_t)header->width * header->height * header->channels * (header->bits / 8);
}

bool image_prepare(image_file *image, image_extent extent) {
    const image_header *header = &image->header;
    if (header->width > RF_MAX_IMAGE_SIDE || header->height > RF_MAX_IMAGE_SIDE ||
        (uint64_t)header->width * header->height > RF_MAX_IMAGE_PIXELS)
        return image_fail(image,
                          "the image is %ux%u, past the limit of %d a side and %s pixels; "
                          "downscale it",
                          header->width, header->height, RF_MAX_IMAGE_SIDE,
                          cli_format_count(RF_MAX_IMAGE_PIXELS).text);
    if (extent == IMAGE_HEADER_ONLY)
        return true;
    image->pixels = malloc(image_bytes(header));
    return image->pixels || image_fail_for_memory(image);
}

static bool decode_by_content(FILE *file, image_extent extent, image_file *image) {
    char start[32] = {0};
    size_t length = fread(start, 1, sizeof start - 1, file);
    if (ferror(file) || fseek(file, 0, SEEK_SET) != 0)
        return image_fail(image, "cannot read the file: %s; check the disk", strerror(errno));
    if (length == 0)
        return image_fail(image, "the file is empty; copy it again");

    for (size_t i = 0; i < CLI_COUNT(file_types); i++) {
        const file_type *type = &file_types[i];
        if (memcmp(start + type->signature_offset, type->signature, strlen(type->signature)) != 0)
            continue;
        if (!type->decode)
            return image_fail(image, "%s files are not supported; convert it to PNG", type->name);
        return type->decode(file, extent, image);
    }
    if (strstr(start, "https://git-lfs"))
        return image_fail(image, "the file is a Git LFS pointer; fetch it with `git lfs pull`");
    return image_fail(image, "the file is neither PNG nor JPEG; convert it to PNG");
}

bool image_read(const char *path, image_extent extent, image_file *image) {
    *image = (image_file){0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return image_fail(image, "cannot open the file: %s; make it readable", strerror(errno));
    bool decoded = decode_by_content(file, extent, image);
    fclose(file);
    if (!decoded) {
        free(image->pixels);
        image->pixels = NULL;
    }
    return decoded;
}
