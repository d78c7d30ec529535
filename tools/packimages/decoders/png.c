/* PNG through libpng's row interface. Its simplified one would apply gamma and premultiply. */
#include "decoder.h"

#include <png.h>

enum { MAX_EXIF_BYTES = 8 << 20 };

static void on_error(png_structp png, png_const_charp cause) {
    image_file *image = png_get_error_ptr(png);
    if (feof(png_get_io_ptr(png)))
        image_fail(image, "the PNG is truncated; copy it again");
    else
        image_fail(image, "the PNG is damaged (%s); copy it again", cause);
    png_longjmp(png, 1);
}

/* Lost pixels are always errors. Warnings are about metadata, such as colour profiles. */
static void on_warning(png_structp png, png_const_charp text) {
    (void)png;
    (void)text;
}

static bool read_png(png_structp png, png_infop info, image_extent extent, image_file *image) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours have a better message */
    /* libpng allocates as much as a chunk of text or EXIF claims. So metadata is passed over, and
     * EXIF is kept as an unknown chunk, whose size it does limit. */
    png_set_chunk_malloc_max(png, MAX_EXIF_BYTES);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, (png_const_bytep) "eXIf", 1);
    png_read_info(png, info);
    image->header = (image_header){
        .width = png_get_image_width(png, info),
        .height = png_get_image_height(png, info),
    };
    png_unknown_chunkp exif;
    if (png_get_unknown_chunks(png, info, &exif) > 0)
        image->header.orientation = exif_orientation(exif->data, exif->size);
    if (!image_prepare(image, IMAGE_HEADER_ONLY)) /* before libpng allocates its rows */
        return false;

    if (image->role == IMAGE_LAYER)
        png_set_packing(png); /* a byte for each sample of fewer bits, with the same value */
    else
        png_set_expand(png); /* a palette to RGB, fewer than 8 bits to 8, a colour key to alpha */
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    image->header.channels = png_get_channels(png, info);
    image->header.bits = png_get_bit_depth(png, info);
    if (extent == IMAGE_HEADER_ONLY)
        return true;
    if (!image_prepare(image, extent))
        return false;

    size_t row_bytes = png_get_rowbytes(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < image->header.height; y++)
            png_read_row(png, (png_bytep)image->pixels + y * row_bytes, NULL);
    png_read_end(png, NULL);
    return true;
}

static bool try_read_png(png_structp png, png_infop info, image_extent extent, image_file *image) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    return read_png(png, info, extent, image);
}

bool decode_png(FILE *file, image_extent extent, image_file *image) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, image, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    bool decoded = info ? try_read_png(png, info, extent, image) : image_fail_for_memory();
    png_destroy_read_struct(&png, &info, NULL);
    return decoded;
}
