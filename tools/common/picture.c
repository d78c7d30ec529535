#include "picture.h"

#include "cli.h"

#include <png.h>

/* Several times as fast as zlib's default, for files a few percent larger. */
enum { COMPRESSION_LEVEL = 2 };

static void report_and_unwind(png_structp png, png_const_charp message) {
    cli_fail("%s: cannot write: %s", (const char *)png_get_error_ptr(png), message);
    png_longjmp(png, 1);
}

/* libpng's own writer says "Write Error" and loses the cause. */
static void write_bytes(png_structp png, png_bytep data, size_t bytes) {
    if (fwrite(data, 1, bytes, png_get_io_ptr(png)) != bytes) {
        cli_fail_to_write(png_get_error_ptr(png));
        png_longjmp(png, 1);
    }
}

static int encode(png_structp png, png_infop info, FILE *file, const cli_picture *picture) {
    static const int COLOR_TYPES[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(png)))
        return CLI_FAILED;
    png_set_write_fn(png, file, write_bytes, NULL);
    png_set_compression_level(png, COMPRESSION_LEVEL);
    png_set_IHDR(png, info, picture->width, picture->height, (int)picture->bits,
                 COLOR_TYPES[picture->channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
    size_t row_bytes = png_get_rowbytes(png, info);
    for (uint32_t y = 0; y < picture->height; y++)
        png_write_row(png, (png_const_bytep)picture->samples + y * row_bytes);
    png_write_end(png, NULL);
    return CLI_OK;
}

int cli_encode_png(FILE *file, const char *path, const cli_picture *picture) {
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, (png_voidp)path, report_and_unwind, NULL);
    png_infop info = png_create_info_struct(png);
    int status = info ? encode(png, info, file, picture) : cli_fail("%s: out of memory", path);
    png_destroy_write_struct(&png, &info);
    return status;
}

static int write_picture(FILE *file, const char *path, const void *picture) {
    return cli_encode_png(file, path, picture);
}

int cli_write_png(const char *path, const cli_picture *picture, cli_if_exists if_exists) {
    return cli_write_file(path, if_exists, write_picture, picture);
}
