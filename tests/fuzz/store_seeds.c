/* Writes small stores into the current folder, with zeros for checksums and nothing compressed. */
#include "support/layers.h"

#include <zstd.h>

/* Takes the place of zstd's function, and writes a frame of one raw block. A mutation then changes
 * one field of a table, where in a compressed frame it would nearly always just break the frame. */
size_t ZSTD_compressStream2(ZSTD_CCtx *cctx, ZSTD_outBuffer *output, ZSTD_inBuffer *input,
                            ZSTD_EndDirective endOp) {
    enum { ONE_SEGMENT_WITH_SIZE = 0xa0, LAST_RAW_BLOCK = 1, HEADER_BYTES = 12 };
    (void)cctx;
    if (endOp != ZSTD_e_end)
        return 0;
    check(input->size <= ZSTD_BLOCKSIZE_MAX && HEADER_BYTES + input->size <= output->size,
          "a chunk of %zu bytes is too large for a seed", input->size);
    const uint32_t magic = ZSTD_MAGICNUMBER, size = (uint32_t)input->size;
    const uint32_t block = size << 3 | LAST_RAW_BLOCK;
    uint8_t *end = mempcpy(output->dst, &magic, sizeof magic);
    *end++ = ONE_SEGMENT_WITH_SIZE;
    end = mempcpy(end, &size, sizeof size);
    end = mempcpy(end, &block, 3);
    if (size)
        memcpy(end, input->src, size);
    output->pos = HEADER_BYTES + size;
    return 0;
}

static const layer_spec layers[] = {{"normal", RF_SAMPLE_U8, 3, 0, 0, 0},
                                    {"coarse", RF_SAMPLE_F32, 1, 4, 6, 0},
                                    {"wide", RF_SAMPLE_F16, 35, 1, 5, 2}};

/* A seed whose name starts with "layered" has those layers, and its 16-bit images are floats. */
static void write_seed(const char *path, const image_spec *specs, uint32_t count,
                       const char *first_name) {
    const rf_points points = {
        .size = sizeof points,
        .count = 2,
        .position = (const double[]){0, 1, 2, -3, 4, 5},
        .color = (const uint8_t[]){1, 2, 3, 4, 5, 6},
        .track_start = (const uint64_t[]){0, 1, 2},
        .track_image = (const uint32_t[]){0, count - 1},
    };
    const rf_scene scene = {.size = sizeof scene,
                            .has_bounds = 1,
                            .has_background = 1,
                            .bounds_max = {7, 8, 9},
                            .background = {0.125, 0.25, 0.375},
                            .orientation = RF_ORIENTATION_NONE,
                            .has_to_original = 1,
                            .to_original = {{2, 0, 0, 1}, {0, 2, 0, 2}, {0, 0, 2, 3}}};
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(path, NULL, &writer));
    for (uint32_t index = 0; index < count; index++) {
        rendered_image *rendered = render_image(specs[index], index);
        if (index == 0)
            rendered->image.name = first_name;
        rendered->image.depth_scale = 11;
        rendered->image.near = 12;
        rendered->image.far = 13;
        rendered->image.time = 14;
        rendered->image.has_time = 1;
        const bool is_layered = strncmp(path, "layered", strlen("layered")) == 0;
        rendered->image.is_float = is_layered && rendered->image.bits == 16;
        rf_encoded_image *encoded = encode_rendered_image(rendered);
        add_layers(encoded, &specs[index], index, layers, is_layered ? COUNT_OF(layers) : 0);
        assert_ok(rf_writer_append(writer, encoded));
        rf_encoded_image_free(encoded);
        free_rendered_image(rendered);
    }
    assert_ok(rf_writer_set_points(writer, &points));
    assert_ok(rf_writer_set_scene(writer, &scene));
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
}

int main(void) {
    rf_camera distorted = plain_camera(0, 9, 7);
    distorted.lens = RF_LENS_OPENCV;
    distorted.distortion[0] = 0.1;
    const image_spec specs[] = {
        {.width = 5, .height = 4},
        {.width = 1, .height = 1, .channels = 1, .split = RF_SPLIT_TEST},
        {.width = 9, .height = 7, .channels = 2, .depth = RF_DEPTH_U16, .camera = &distorted},
        {.width = 6, .height = 3, .channels = 4, .bits = 16, .depth = RF_DEPTH_F32},
        {.width = 34, .height = 5, .mask = MASK_PARTIAL},
        {.width = 258, .height = 2, .channels = 1},
    };
    write_seed("rgb", specs, 1, "a.png");
    write_seed("mixed", specs + 1, 3, "a/b.png");
    write_seed("masked", specs + 4, 1, "a.png");
    write_seed("two-tiles", specs + 5, 1, "a.png");
    write_seed("layered", specs + 3, 2, "a.exr");

    const image_spec jpeg_specs[] = {
        {.width = 19, .height = 35, .jpeg.kind = JPEG_420},
        {.width = 9, .height = 7, .channels = 4, .depth = RF_DEPTH_U16, .jpeg.kind = JPEG_422},
        {.width = 5, .height = 4},
        {.width = 34, .height = 5, .mask = MASK_PARTIAL, .jpeg.kind = JPEG_444},
        {.width = 258, .height = 2, .channels = 1, .jpeg.kind = JPEG_444},
    };
    write_seed("rgb-jpeg", jpeg_specs, 1, "a.jpg");
    write_seed("mixed-jpeg", jpeg_specs + 1, 2, "a.jpg");
    write_seed("masked-jpeg", jpeg_specs + 3, 1, "a.jpg");
    write_seed("two-tiles-jpeg", jpeg_specs + 4, 1, "a.jpg");
    write_seed("layered-jpeg", jpeg_specs + 4, 1, "a.jpg");

    char longest_name[RF_MAX_NAME_BYTES + 1] = "";
    memset(longest_name, 'n', RF_MAX_NAME_BYTES);
    write_seed("long-name", specs, 2, longest_name);
    return 0;
}
