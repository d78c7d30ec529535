#include "decoder.h"

#include "files/input.h"
#include "float16.h"
#include "paths.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* The largest image, with four channels of floats. */
static const uint64_t max_decoded_bytes = 4 * sizeof(float) * RF_MAX_IMAGE_PIXELS;

typedef struct file_type {
    size_t signature_offset;
    const char *signature;
    size_t signature_bytes;
    image_decoder *decode;
    const char *refusal; /* for a type with no decoder */
} file_type;

#define AT(offset, signature) offset, signature, sizeof(signature) - 1

/* The first that matches counts. */
static const file_type file_types[] = {
    {AT(0, "\x89PNG"), decode_png, NULL},
    {AT(0, "\xff\xd8\xff"), decode_jpeg, NULL},
    {AT(0, "II*\0\x10\0\0\0CR"), NULL, REFUSAL_OF_RAW},
    {AT(0, "II*\0"), decode_tiff, NULL},
    {AT(0, "MM\0*"), decode_tiff, NULL},
    {AT(0, "II+\0"), decode_tiff, NULL},
    {AT(0, "MM\0+"), decode_tiff, NULL},
    {AT(8, "WEBP"), decode_webp, NULL},
    {AT(0, "\x93NUMPY"), decode_npy, NULL},
    {AT(0, "v/1\x01"), decode_exr, NULL},
    {AT(0, "Pf"), decode_pfm, NULL},
    {AT(0, "PF"), decode_pfm, NULL},
    {AT(0, "PK\3\4"), decode_torch, NULL},
    {AT(0, "IIR"), NULL, REFUSAL_OF_RAW}, /* Olympus */
    {AT(0, "MMOR"), NULL, REFUSAL_OF_RAW},
    {AT(0, "IIU\0"), NULL, REFUSAL_OF_RAW}, /* Panasonic */
    {AT(0, "FUJIFILM"), NULL, REFUSAL_OF_RAW},
    {AT(4, "ftypcrx "), NULL, REFUSAL_OF_RAW},
    {AT(4, "ftyp"), NULL,
     "HEIC, AVIF and video files are not supported; convert it to JPEG or PNG, as with "
     "heif-convert or ffmpeg"},
    {AT(0, "GIF8"), NULL, "GIF files are not supported; convert it to PNG"},
    {AT(0, "BM"), NULL, "BMP files are not supported; convert it to PNG"},
    {AT(0, "version https://git-lfs"), NULL,
     "the file is a Git LFS pointer; fetch it with `git lfs pull`"},
};

/* Some raw files differ from a TIFF only in their makers' private tags. */
static bool is_named_as_raw(const char *path) {
    static const char *const extensions[] = {".3fr", ".arw", ".cr2", ".dcr", ".dng", ".erf",
                                             ".iiq", ".kdc", ".mef", ".mos", ".nef", ".nrw",
                                             ".pef", ".sr2", ".srf", ".srw", NULL};
    return has_extension(path, extensions);
}

bool image_fail(image_file *image, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(image->message, sizeof image->message, format, arguments);
    va_end(arguments);
    return false;
}

bool image_fail_for_memory(void) {
    errno = ENOMEM;
    return false;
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
    if (header->channels > RF_MAX_IMAGE_SIDE || image_bytes(header) > max_decoded_bytes)
        return image_fail(image, "its %ux%ux%u samples are past the limit of %s; downscale it",
                          header->height, header->width, header->channels,
                          cli_format_bytes(max_decoded_bytes).text);
    if (extent == IMAGE_HEADER_ONLY)
        return true;
    image->pixels = malloc(image_bytes(header));
    return image->pixels || image_fail_for_memory();
}

void image_set_sample(const image_file *image, size_t index, double value) {
    if (image->header.bits == 8)
        ((uint8_t *)image->pixels)[index] = (uint8_t)value;
    else if (image->header.bits == 16)
        ((uint16_t *)image->pixels)[index] =
            image->header.kind == SAMPLES_FLOAT ? half_from_float((float)value) : (uint16_t)value;
    else
        ((float *)image->pixels)[index] = (float)value;
}

static bool fail_to_read(image_file *image) {
    return image_fail(image, "cannot read the file: %s; check the disk", strerror(errno));
}

bool image_measure_file(FILE *file, uint64_t *file_bytes, image_file *image) {
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return fail_to_read(image);
    *file_bytes = (uint64_t)status.st_size;
    return true;
}

bool image_read_bytes(FILE *file, uint64_t offset, size_t count, void *bytes, image_file *image) {
    if (fseeko(file, (off_t)offset, SEEK_SET) == 0 && fread(bytes, 1, count, file) == count)
        return true;
    return feof(file) ? image_fail(image, "the file shrank while it was being read; pack again")
                      : fail_to_read(image);
}

bool image_read_start(FILE *file, size_t most, void *bytes, uint64_t *file_bytes,
                      image_file *image) {
    return image_measure_file(file, file_bytes, image) &&
           image_read_bytes(file, 0, MIN(*file_bytes, most), bytes, image);
}

static bool decode_by_content(const char *path, FILE *file, image_extent extent,
                              image_file *image) {
    char start[32] = {0};
    size_t length = fread(start, 1, sizeof start - 1, file);
    if (ferror(file) || fseek(file, 0, SEEK_SET) != 0)
        return fail_to_read(image);
    if (length == 0)
        return image_fail(image, "the file is empty; copy it again");

    for (size_t i = 0; i < CLI_COUNT(file_types); i++) {
        const file_type *type = &file_types[i];
        if (memcmp(start + type->signature_offset, type->signature, type->signature_bytes) != 0)
            continue;
        if (type->decode == decode_tiff && is_named_as_raw(path))
            return image_fail(image, REFUSAL_OF_RAW);
        return type->decode ? type->decode(file, extent, image)
                            : image_fail(image, "%s", type->refusal);
    }
    if (starts_like_colmap_map(start))
        return decode_colmap_map(file, extent, image);
    return image_fail(image,
                      "the file is not PNG, JPEG, TIFF, WebP, EXR, PFM or .npy; convert it to PNG");
}

bool image_read_as(image_role role, const char *path, image_extent extent, image_file *image) {
    *image = (image_file){.role = role};
    FILE *file = input_open(path);
    if (!file)
        return image_fail(image, "cannot open the file: %s; %s", strerror(errno), input_remedy());
    errno = 0;
    bool decoded = decode_by_content(path, file, extent, image);
    if (ferror(file)) /* libraries take that for damage */
        decoded = fail_to_read(image);
    fclose(file);
    if (!decoded) {
        input_stop_if_exhausted(path);
        free(image->pixels);
        image->pixels = NULL;
    }
    return decoded;
}
