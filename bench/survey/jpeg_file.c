#include "jpeg_file.h"

#include "cli.h"
#include "interrupt.h"

#include <jpeglib.h>

_Static_assert(JPEG_FILE_MAX_SIDE <= JPEG_MAX_DIMENSION, "libjpeg can write the largest view");

static void fail_and_exit(j_common_ptr common) {
    char cause[JMSG_LENGTH_MAX];
    common->err->format_message(common, cause);
    cli_fail("cannot make a JPEG file: %s; try fewer --threads", cause);
    interrupt_exit();
}

jpeg_file jpeg_file_from_rgb(const uint8_t *rgb, uint32_t width, uint32_t height,
                             uint32_t quality) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct encoder = {.err = jpeg_std_error(&errors)};
    errors.error_exit = fail_and_exit;
    jpeg_create_compress(&encoder);
    unsigned char *data = NULL;
    unsigned long bytes = 0;
    jpeg_mem_dest(&encoder, &data, &bytes);

    encoder.image_width = width;
    encoder.image_height = height;
    encoder.input_components = 3;
    encoder.in_color_space = JCS_RGB;
    jpeg_set_defaults(&encoder);
    jpeg_set_quality(&encoder, (int)quality, TRUE);
    jpeg_start_compress(&encoder, TRUE);
    for (size_t y = 0; y < height; y++) {
        JSAMPROW row = (JSAMPROW)rgb + 3 * y * width;
        jpeg_write_scanlines(&encoder, &row, 1);
    }
    jpeg_finish_compress(&encoder);
    jpeg_destroy_compress(&encoder);
    return (jpeg_file){data, bytes};
}
