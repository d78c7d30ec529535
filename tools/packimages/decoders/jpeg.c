/* JPEG through libjpeg-turbo with its default settings, which give Pillow's and OpenCV's values. */
#include "decoder.h"

#include <jpeglib.h>

#include <jerror.h>
#include <setjmp.h>

typedef struct jpeg_reader {
    struct jpeg_decompress_struct decoder;
    struct jpeg_error_mgr errors;
    jmp_buf on_failure;
    image_file *image;
    bool past_header;
} jpeg_reader;

static void on_error(j_common_ptr common) {
    jpeg_reader *reader = common->client_data;
    char cause[JMSG_LENGTH_MAX];
    common->err->format_message(common, cause);
    switch (common->err->msg_code) {
    case JERR_OUT_OF_MEMORY:
        image_fail_for_memory();
        break;
    case JWRN_JPEG_EOF:
        image_fail(reader->image, "the JPEG is truncated; copy it again");
        break;
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
    case JERR_CONVERSION_NOTIMPL:
        image_fail(reader->image, "this kind of JPEG is not supported (%s); convert it to PNG",
                   cause);
        break;
    default:
        image_fail(reader->image, "the JPEG is damaged (%s); copy it again", cause);
    }
    longjmp(reader->on_failure, 1);
}

/* libjpeg only warns when it makes up pixels, so a warning is fatal unless known to be harmless. */
static void on_message(j_common_ptr common, int level) {
    jpeg_reader *reader = common->client_data;
    if (level >= 0) /* tracing */
        return;
    switch (common->err->msg_code) {
    case JWRN_JFIF_MAJOR:
    case JWRN_ADOBE_XFORM:
    case JWRN_NOT_SEQUENTIAL:
        break;
    case JWRN_EXTRANEOUS_DATA:
        /* After a scan these may be a camera's padding, or what damage left undecoded. */
        if (reader->past_header)
            snprintf(reader->image->message, sizeof reader->image->message,
                     "%d stray bytes follow the JPEG's pixels; some cameras write them, but so "
                     "does damage, so look at the image",
                     common->err->msg_parm.i[0]);
        break;
    default:
        on_error(common);
    }
}

/* The inks are stored inverted, as Adobe writes them and Pillow and OpenCV assume. */
static void cmyk_to_rgb(const uint8_t *cmyk, uint8_t *rgb, size_t width) {
    for (size_t x = 0; x < width; x++)
        for (size_t channel = 0; channel < 3; channel++)
            rgb[3 * x + channel] = (uint8_t)((cmyk[4 * x + channel] * cmyk[4 * x + 3] + 127) / 255);
}

static void read_pixels(j_decompress_ptr decoder, const image_file *image) {
    size_t width = image->header.width;
    jpeg_start_decompress(decoder);
    JSAMPARRAY cmyk = decoder->out_color_space == JCS_CMYK
                          ? decoder->mem->alloc_sarray((j_common_ptr)decoder, JPOOL_IMAGE,
                                                       4 * image->header.width, 1)
                          : NULL;
    for (size_t y = 0; y < image->header.height; y++) {
        JSAMPROW row = (JSAMPROW)image->pixels + y * width * image->header.channels;
        jpeg_read_scanlines(decoder, cmyk ? cmyk : &row, 1);
        if (cmyk)
            cmyk_to_rgb(cmyk[0], row, width);
    }
    jpeg_finish_decompress(decoder);
}

/* A byte for the colour space, and one for the sampling factors of each of up to four components.
 */
static uint64_t layout_of(j_decompress_ptr decoder) {
    uint64_t layout = decoder->jpeg_color_space;
    for (int i = 0; i < decoder->num_components; i++) {
        const jpeg_component_info *component = &decoder->comp_info[i];
        layout = layout << 8 | (uint64_t)(component->h_samp_factor << 4 | component->v_samp_factor);
    }
    return layout;
}

/* libjpeg pads each component to whole MCUs. */
static uint64_t coefficient_bytes_of(j_decompress_ptr decoder) {
    uint64_t blocks = 0;
    for (int i = 0; i < decoder->num_components; i++) {
        const jpeg_component_info *component = &decoder->comp_info[i];
        blocks += (uint64_t)(component->width_in_blocks + MAX_SAMP_FACTOR) *
                  (component->height_in_blocks + MAX_SAMP_FACTOR);
    }
    return blocks * sizeof(JBLOCK);
}

static bool read_jpeg(jpeg_reader *reader, FILE *file, image_extent extent) {
    j_decompress_ptr decoder = &reader->decoder;
    jpeg_create_decompress(decoder);
    jpeg_stdio_src(decoder, file);
    jpeg_save_markers(decoder, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(decoder, TRUE);
    reader->past_header = true;
    if (decoder->out_color_space == JCS_UNKNOWN || decoder->data_precision != 8)
        return image_fail(reader->image,
                          "a JPEG with %d channels of %d bits is not supported; convert it to PNG",
                          decoder->num_components, decoder->data_precision);

    image_header *header = &reader->image->header;
    *header = (image_header){
        .width = decoder->image_width,
        .height = decoder->image_height,
        .channels = decoder->out_color_space == JCS_GRAYSCALE ? 1 : 3,
        .bits = 8,
        .lossy = true,
        .jpeg_layout = layout_of(decoder),
        .coefficient_bytes = coefficient_bytes_of(decoder),
    };
    for (jpeg_saved_marker_ptr marker = decoder->marker_list; marker; marker = marker->next)
        if (!header->orientation)
            header->orientation = exif_orientation(marker->data, marker->data_length);
    if (jpeg_has_multiple_scans(decoder))
        header->decoder_bytes = header->coefficient_bytes;
    if (!image_prepare(reader->image, extent))
        return false;
    if (extent == IMAGE_WITH_PIXELS)
        read_pixels(decoder, reader->image);
    return true;
}

static bool try_read_jpeg(jpeg_reader *reader, FILE *file, image_extent extent) {
    if (setjmp(reader->on_failure))
        return false;
    return read_jpeg(reader, file, extent);
}

bool decode_jpeg(FILE *file, image_extent extent, image_file *image) {
    jpeg_reader reader = {.image = image};
    reader.decoder.client_data = &reader;
    reader.decoder.err = jpeg_std_error(&reader.errors);
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    bool decoded = try_read_jpeg(&reader, file, extent);
    jpeg_destroy_decompress(&reader.decoder);
    return decoded;
}
