#include "jpeg_files.h"

#include <stdio.h>

#include <jpeglib.h>

static void fail_for_libjpeg(j_common_ptr common) {
    char cause[JMSG_LENGTH_MAX];
    common->err->format_message(common, cause);
    check(false, "libjpeg: %s", cause);
}

static void stay_silent(j_common_ptr common, int level) {
    (void)common;
    (void)level;
}

static struct jpeg_error_mgr *failing_the_test(struct jpeg_error_mgr *errors) {
    jpeg_std_error(errors);
    errors->error_exit = fail_for_libjpeg;
    errors->emit_message = stay_silent;
    return errors;
}

static void configure(j_compress_ptr encoder, jpeg_spec spec) {
    static const int luma_factors[][2] = {
        [JPEG_444] = {1, 1}, [JPEG_422] = {2, 1}, [JPEG_420] = {2, 2}, [JPEG_440] = {1, 2},
        [JPEG_411] = {4, 1}, [JPEG_RGB] = {1, 1}, [JPEG_CMYK] = {1, 1}};
    jpeg_set_defaults(encoder);
    if (spec.kind == JPEG_RGB)
        jpeg_set_colorspace(encoder, JCS_RGB);
    jpeg_set_quality(encoder, spec.quality ? spec.quality : 90, FALSE);
    encoder->comp_info[0].h_samp_factor = luma_factors[spec.kind][0];
    encoder->comp_info[0].v_samp_factor = luma_factors[spec.kind][1];
    encoder->arith_code = spec.arithmetic;
    encoder->restart_interval = spec.restart_interval;
    if (spec.progressive || spec.unfinished)
        jpeg_simple_progression(encoder);
    if (spec.unfinished)
        encoder->num_scans -= 2;
}

file_contents compress_jpeg(jpeg_spec spec, const uint8_t *pixels, uint32_t width, uint32_t height,
                            uint32_t channels) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct encoder = {.err = failing_the_test(&errors)};
    uint8_t *bytes = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&encoder);
    jpeg_mem_dest(&encoder, &bytes, &size);
    encoder.image_width = width;
    encoder.image_height = height;
    encoder.input_components = (int)channels;
    encoder.in_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_CMYK;
    configure(&encoder, spec);
    jpeg_start_compress(&encoder, TRUE);
    for (size_t y = 0; y < height; y++)
        jpeg_write_scanlines(&encoder, &(JSAMPROW){(JSAMPROW)pixels + y * width * channels}, 1);
    jpeg_finish_compress(&encoder);
    jpeg_destroy_compress(&encoder);
    return (file_contents){bytes, size};
}

static void open_jpeg(j_decompress_ptr decoder, struct jpeg_error_mgr *errors, file_contents jpeg) {
    decoder->err = failing_the_test(errors);
    jpeg_create_decompress(decoder);
    jpeg_mem_src(decoder, jpeg.bytes, jpeg.size);
    jpeg_read_header(decoder, TRUE);
}

file_contents edit_jpeg_blocks(file_contents jpeg, block_editor *edit, void *context) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct decoder;
    open_jpeg(&decoder, &errors, jpeg);
    jvirt_barray_ptr *arrays = jpeg_read_coefficients(&decoder);
    for (int component = 0; component < decoder.num_components; component++) {
        const jpeg_component_info *info = &decoder.comp_info[component];
        for (JDIMENSION y = 0; y < info->height_in_blocks; y++) {
            JBLOCKROW row = decoder.mem->access_virt_barray((j_common_ptr)&decoder,
                                                            arrays[component], y, 1, TRUE)[0];
            for (JDIMENSION x = 0; x < info->width_in_blocks; x++)
                edit(context, row[x], info->quant_table->quantval);
        }
    }

    struct jpeg_compress_struct encoder = {.err = &errors};
    uint8_t *bytes = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&encoder);
    jpeg_mem_dest(&encoder, &bytes, &size);
    jpeg_copy_critical_parameters(&decoder, &encoder);
    encoder.arith_code = TRUE; /* Huffman coding takes no more than 10 bits */
    jpeg_write_coefficients(&encoder, arrays);
    jpeg_finish_compress(&encoder);
    jpeg_destroy_compress(&encoder);
    jpeg_destroy_decompress(&decoder);
    return (file_contents){bytes, size};
}

uint8_t *decompress_jpeg(file_contents jpeg) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct decoder;
    open_jpeg(&decoder, &errors, jpeg);
    jpeg_start_decompress(&decoder);
    size_t row_bytes = (size_t)decoder.output_width * (size_t)decoder.output_components;
    uint8_t *pixels = allocate(decoder.output_height, row_bytes);
    for (size_t y = 0; y < decoder.output_height; y++)
        jpeg_read_scanlines(&decoder, &(JSAMPROW){pixels + y * row_bytes}, 1);
    jpeg_destroy_decompress(&decoder);
    return pixels;
}
