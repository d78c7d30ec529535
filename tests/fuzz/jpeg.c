/* Gives the input to the writer as a JPEG file. Whatever it takes must come back from the store as
 * libjpeg's own pixels. */
#include "fuzz.h"

#include <stdio.h>

#include <jpeglib.h>
#include <rayfeed.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* Larger images take time and reach no other code. */
enum { MAX_PIXELS = 1 << 17 };

typedef struct {
    struct jpeg_decompress_struct decoder;
    struct jpeg_error_mgr errors;
    jmp_buf on_failure;
    uint32_t width, height, components; /* 0 if the header cannot be read */
    uint8_t *pixels;
    bool decoded;
} reference;

static void give_up(j_common_ptr common) {
    longjmp(((reference *)common->client_data)->on_failure, 1);
}

static void stay_silent(j_common_ptr common) {
    (void)common;
}

static bool is_too_large(const reference *image) {
    return (uint64_t)image->width * image->height > MAX_PIXELS;
}

static void try_decoding(reference *image, const uint8_t *file, size_t size) {
    j_decompress_ptr decoder = &image->decoder;
    if (setjmp(image->on_failure))
        return;
    jpeg_create_decompress(decoder);
    jpeg_mem_src(decoder, file, size);
    jpeg_read_header(decoder, TRUE);
    image->width = decoder->image_width;
    image->height = decoder->image_height;
    image->components = decoder->num_components;
    if (is_too_large(image))
        return;
    const size_t row_bytes = (size_t)image->width * image->components;
    require((image->pixels = malloc(row_bytes * image->height)));
    jpeg_start_decompress(decoder);
    for (size_t y = 0; y < image->height; y++)
        jpeg_read_scanlines(decoder, &(JSAMPROW){image->pixels + y * row_bytes}, 1);
    image->decoded = true;
}

static void decode_with_libjpeg(reference *image, const uint8_t *file, size_t size) {
    *image = (reference){.decoder.client_data = image};
    image->decoder.err = jpeg_std_error(&image->errors);
    image->errors.error_exit = give_up;
    image->errors.output_message = stay_silent;
    try_decoding(image, file, size);
    jpeg_destroy_decompress(&image->decoder);
}

static rf_image description_of(const reference *image) {
    rf_image described = RF_INIT(rf_image);
    described.name = "input.jpg";
    described.channels = image->components == 1 ? 1 : 3;
    described.bits = 8;
    described.camera.width = image->width ? image->width : 1;
    described.camera.height = image->height ? image->height : 1;
    described.camera.fx = described.camera.fy = 1;
    for (int axis = 0; axis < 3; axis++)
        described.camera.camera_to_world[axis][axis] = 1;
    return described;
}

static rf_store *store_of(const char *scratch, const rf_encoded_image *encoded) {
    char *path = NULL;
    rf_writer *writer = NULL;
    rf_store *store = NULL;
    const rf_writer_options options = {.size = sizeof options, .threads = 1};
    require(asprintf(&path, "%s/store", scratch) > 0);
    require(rf_writer_open(path, &options, &writer) == RF_OK);
    require(rf_writer_append(writer, encoded) == RF_OK && rf_writer_finish(writer) == RF_OK);
    rf_writer_close(writer);
    require(rf_store_open(path, &store) == RF_OK);
    free(path);
    return store;
}

static void require_pixels_of(const reference *image, const rf_store *store) {
    const size_t bytes = (size_t)image->width * image->height * image->components;
    rf_pixels pixels = RF_INIT(rf_pixels);
    require(bytes > 0 && (pixels.color = malloc(bytes)));
    require(rf_store_read_pixels(store, 0, NULL, &pixels) == RF_OK);
    require(memcmp(pixels.color, image->pixels, bytes) == 0);
    free(pixels.color);
}

static bool pack(const char *scratch, const reference *image, const uint8_t *file, size_t size) {
    const rf_image described = description_of(image);
    rf_encoded_image *encoded = NULL;
    if (rf_image_encode_jpeg(&described, file, size, NULL, &encoded) != RF_OK) {
        require(!encoded && *rf_last_error());
        return false;
    }
    rf_encoded_info info = RF_INIT(rf_encoded_info);
    require(image->decoded && rf_encoded_image_get_info(encoded, &info) == RF_OK);
    require((info.codec == RF_CODEC_JPEG) == !info.why_not_kept);

    rf_store *store = store_of(scratch, encoded);
    require(rf_store_verify_image(store, 0) == RF_OK && rf_store_verify_shared(store) == RF_OK);
    /* libjpeg leaves CMYK as it is, so it has no RGB to compare with. */
    if (image->components == described.channels)
        require_pixels_of(image, store);
    else
        require(info.codec == RF_CODEC_LEVELS);
    rf_store_close(store);
    rf_encoded_image_free(encoded);
    return true;
}

bool fuzz_target(const char *scratch, const uint8_t *input, size_t size) {
    reference image;
    decode_with_libjpeg(&image, input, size);
    const bool accepted = !is_too_large(&image) && pack(scratch, &image, input, size);
    free(image.pixels);
    return accepted;
}
