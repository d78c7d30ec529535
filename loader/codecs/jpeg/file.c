#include "codecs/jpeg/file.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include <jerror.h>

#include "base/error.h"

typedef struct rf_jpeg_source {
    struct jpeg_decompress_struct decoder;
    struct jpeg_error_mgr errors;
    jmp_buf on_failure;
    rf_status status;
    bool past_header;
    rf_image *image;
    const uint8_t *alpha;
    rf_jpeg_file *file;
} source;

/* ---- libjpeg's errors ----------------------------------------------------------------------- */

static rf_status report(j_common_ptr common, const char *name) {
    char cause[JMSG_LENGTH_MAX];
    common->err->format_message(common, cause);
    switch (common->err->msg_code) {
    case JERR_OUT_OF_MEMORY:
        return RF_OUT_OF_MEMORY(name);
    case JERR_INPUT_EMPTY:
    case JWRN_JPEG_EOF:
        return RF_FAIL(RF_ERROR_DAMAGED, "%s: the JPEG is truncated; copy it again", name);
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
    case JERR_CONVERSION_NOTIMPL:
    case JERR_FRACT_SAMPLE_NOTIMPL:
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: this kind of JPEG is not supported (%s); convert it to PNG", name,
                       cause);
    default:
        return RF_FAIL(RF_ERROR_DAMAGED, "%s: the JPEG is damaged (%s); copy it again", name,
                       cause);
    }
}

static void on_error(j_common_ptr common) {
    source *from = common->client_data;
    from->status = report(common, from->image->name);
    longjmp(from->on_failure, 1);
}

/* When libjpeg fills in missing pixels it merely warns, so every warning is an error except the
 * harmless ones listed here. */
static void on_message(j_common_ptr common, int level) {
    const source *from = common->client_data;
    const int code = common->err->msg_code;
    const bool is_trace = level >= 0;
    if (is_trace || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
        code == JWRN_NOT_SEQUENTIAL)
        return;
    if (code != JWRN_EXTRANEOUS_DATA)
        on_error(common);
    else if (from->past_header)
        snprintf(from->file->warning, sizeof from->file->warning,
                 "%d stray bytes follow the JPEG's pixels; some cameras write them, but so does "
                 "damage, so look at the image",
                 common->err->msg_parm.i[0]);
}

/* ---- Pixels --------------------------------------------------------------------------------- */

static uint32_t color_channels(j_decompress_ptr decoder) {
    return decoder->out_color_space == JCS_GRAYSCALE ? 1 : 3;
}

static rf_status check_header(source *from) {
    j_decompress_ptr decoder = &from->decoder;
    rf_image *image = from->image;
    if (decoder->out_color_space == JCS_UNKNOWN || decoder->data_precision != 8)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: a JPEG with %d channels of %d bits is not supported; convert it to PNG",
                       image->name, decoder->num_components, decoder->data_precision);
    if (decoder->image_width != image->camera.width ||
        decoder->image_height != image->camera.height)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the JPEG has %ux%u pixels but its camera %ux%u; give the size of the "
                       "file's pixels, before any EXIF orientation",
                       image->name, decoder->image_width, decoder->image_height,
                       image->camera.width, image->camera.height);
    const uint32_t channels = color_channels(decoder) + (from->alpha != NULL);
    image->channels = image->channels ? image->channels : channels;
    image->bits = image->bits ? image->bits : 8;
    if (image->channels != channels || image->bits != 8)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: it has %u channels of %u bits, but its JPEG %s rf_pixels.alpha gives "
                       "%u of 8 bits; make them agree",
                       image->name, image->channels, image->bits, from->alpha ? "with" : "without",
                       channels);
    return RF_OK;
}

/* Adobe stores the inks inverted, and Pillow and OpenCV take every CMYK file to do so. */
static void convert_row(const uint8_t *in, size_t in_channels, const uint8_t *alpha, uint8_t *out,
                        size_t width) {
    const size_t colors = RF_MIN(in_channels, 3);
    for (size_t x = 0; x < width; x++, in += in_channels) {
        for (size_t channel = 0; channel < colors; channel++)
            *out++ = in_channels == 4 ? (uint8_t)((in[channel] * in[3] + 127) / 255) : in[channel];
        if (alpha)
            *out++ = alpha[x];
    }
}

static void read_rows(source *from) {
    j_decompress_ptr decoder = &from->decoder;
    const size_t width = decoder->output_width, channels = (size_t)decoder->output_components;
    JSAMPARRAY unconverted = from->alpha || decoder->out_color_space == JCS_CMYK
                                 ? decoder->mem->alloc_sarray((j_common_ptr)decoder, JPOOL_IMAGE,
                                                              (JDIMENSION)(width * channels), 1)
                                 : NULL;
    for (size_t y = 0; y < decoder->output_height; y++) {
        JSAMPROW row = from->file->color + y * width * from->image->channels;
        jpeg_read_scanlines(decoder, unconverted ? unconverted : &row, 1);
        if (unconverted)
            convert_row(unconverted[0], channels, from->alpha ? from->alpha + y * width : NULL, row,
                        width);
    }
}

/* ---- Blocks --------------------------------------------------------------------------------- */

/* Each of these returns why the blocks cannot be kept, or NULL. */

static const char *find_sampling(j_decompress_ptr decoder, rf_jpeg_blocks *blocks) {
#ifndef LIBJPEG_TURBO_VERSION
    return "this build's libjpeg is not libjpeg-turbo";
#endif
    *blocks = (rf_jpeg_blocks){.width = decoder->image_width, .height = decoder->image_height};
    if (decoder->jpeg_color_space == JCS_GRAYSCALE)
        return NULL;
    if (decoder->jpeg_color_space != JCS_YCbCr)
        return decoder->jpeg_color_space == JCS_RGB ? "its colours are RGB, not YCbCr"
                                                    : "its colours are CMYK, not YCbCr";
    const jpeg_component_info *luma = decoder->comp_info, *blue = luma + 1, *red = luma + 2;
    const bool halved_x = luma->h_samp_factor == 2 * blue->h_samp_factor;
    const bool halved_y = halved_x && luma->v_samp_factor == 2 * blue->v_samp_factor;
    if (blue->h_samp_factor != red->h_samp_factor || blue->v_samp_factor != red->v_samp_factor ||
        luma->h_samp_factor != blue->h_samp_factor << halved_x ||
        luma->v_samp_factor != blue->v_samp_factor << halved_y)
        return "its chroma sampling is not 4:4:4, 4:2:2 or 4:2:0";
    blocks->sampling = halved_y ? RF_JPEG_420 : halved_x ? RF_JPEG_422 : RF_JPEG_444;
    /* libjpeg repeats chroma that is one or two samples wide. */
    blocks->smooth = halved_x && blue->downsampled_width > 2;
    return NULL;
}

/* libjpeg estimates the coefficients that a progressive file leaves out. */
static const char *check_scans(j_decompress_ptr decoder) {
    for (int component = 0; component < decoder->num_components; component++) {
        const JQUANT_TBL *table = decoder->comp_info[component].quant_table;
        if (!table)
            return "a component has no DCT blocks";
        for (int i = 0; i < DCTSIZE2; i++) {
            if (decoder->progressive_mode && decoder->coef_bits[component][i] != 0)
                return "its progressive scans are unfinished";
            if (table->quantval[i] == 0)
                return "a quantisation table holds a zero";
        }
    }
    return NULL;
}

/* libjpeg-turbo keeps its arrays whole in memory, so the rows stay where they are. */
static void find_blocks(j_decompress_ptr decoder, rf_jpeg_blocks *blocks) {
    j_common_ptr common = (j_common_ptr)decoder;
    jvirt_barray_ptr *arrays = jpeg_read_coefficients(decoder);
    for (int component = 0; component < decoder->num_components; component++) {
        const jpeg_component_info *info = &decoder->comp_info[component];
        JBLOCKROW *rows = decoder->mem->alloc_large(common, JPOOL_IMAGE,
                                                    info->height_in_blocks * sizeof(JBLOCKROW));
        for (JDIMENSION y = 0; y < info->height_in_blocks; y++)
            rows[y] = decoder->mem->access_virt_barray(common, arrays[component], y, 1, FALSE)[0];
        blocks->components[component] = (rf_jpeg_component){rows, info->quant_table->quantval};
    }
}

static void consume_all_input(j_decompress_ptr decoder) {
    while (!jpeg_input_complete(decoder))
        jpeg_consume_input(decoder);
}

/* In buffered-image mode libjpeg holds on to the blocks. A file of one scan is read as its pixels
 * are asked for, so that each block is still in the cache. */
static void read_pixels_and_blocks(source *from) {
    j_decompress_ptr decoder = &from->decoder;
    decoder->buffered_image = TRUE;
    jpeg_start_decompress(decoder);
    if (jpeg_has_multiple_scans(decoder))
        consume_all_input(decoder);
    jpeg_start_output(decoder, decoder->input_scan_number);
    read_rows(from);
    jpeg_finish_output(decoder);
    consume_all_input(decoder);
    from->file->why_not_kept = check_scans(decoder);
    if (!from->file->why_not_kept)
        find_blocks(decoder, &from->file->blocks);
}

static void read_pixels_only(source *from) {
    jpeg_start_decompress(&from->decoder);
    read_rows(from);
    jpeg_finish_decompress(&from->decoder);
}

static rf_status read_file(source *from, const void *bytes, size_t length) {
    j_decompress_ptr decoder = &from->decoder;
    rf_jpeg_file *file = from->file;
    jpeg_create_decompress(decoder);
    decoder->mem->max_memory_to_use = 0; /* no limit, whatever JPEGMEM says */
    jpeg_mem_src(decoder, bytes, length);
    jpeg_read_header(decoder, TRUE);
    from->past_header = true;
    RF_TRY(check_header(from));

    file->color =
        malloc((size_t)decoder->image_width * decoder->image_height * from->image->channels);
    if (!file->color)
        return RF_OUT_OF_MEMORY(from->image->name);
    file->why_not_kept = find_sampling(decoder, &file->blocks);
    if (file->why_not_kept)
        read_pixels_only(from);
    else
        read_pixels_and_blocks(from);
    return RF_OK;
}

rf_status rf_jpeg_file_read(rf_jpeg_file *file, rf_image *image, const void *bytes, size_t length,
                            const uint8_t *alpha) {
    *file = (rf_jpeg_file){.source = malloc(sizeof(source))};
    if (!file->source)
        return RF_OUT_OF_MEMORY(image->name);
    source *from = file->source;
    *from = (source){.decoder.client_data = from, .image = image, .alpha = alpha, .file = file};
    from->decoder.err = jpeg_std_error(&from->errors);
    from->errors.error_exit = on_error;
    from->errors.emit_message = on_message;
    if (setjmp(from->on_failure))
        return file->source->status;
    return read_file(from, bytes, length);
}

void rf_jpeg_file_free(rf_jpeg_file *file) {
    if (file->source)
        jpeg_destroy_decompress(&file->source->decoder);
    free(file->source);
    free(file->color);
}
