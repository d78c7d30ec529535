#include "planes.h"

#include "cli.h"
#include "npy.h"
#include "picture.h"
#include "store_access.h"

#include <stdlib.h>

static size_t pixel_count(const rf_image *image) {
    return (size_t)image->camera.width * image->camera.height;
}

static uint32_t depth_bits(const rf_image *image) {
    static const uint32_t BITS[] = {[RF_DEPTH_NONE] = 0, [RF_DEPTH_U16] = 16, [RF_DEPTH_F32] = 32};
    return BITS[image->depth_type];
}

size_t planes_bytes(const rf_image *image) {
    return pixel_count(image) * ((depth_bits(image) + image->channels * image->bits) / 8 + 1);
}

/* Depth, colour and mask in that order, which aligns each for its type. */
static rf_pixels divide_memory(const rf_image *image, uint8_t *memory) {
    rf_pixels pixels = RF_INIT(rf_pixels);
    pixels.depth = depth_bits(image) ? memory : NULL;
    pixels.color = memory + pixel_count(image) * depth_bits(image) / 8;
    pixels.mask = memory + planes_bytes(image) - pixel_count(image);
    return pixels;
}

static int write_floats(FILE *file, const char *path, const void *content) {
    (void)path;
    const cli_picture *plane = content;
    const npy_header header =
        npy_make_header("'<f4'", (uint64_t[]){plane->height, plane->width}, 2);
    fwrite(header.bytes, 1, NPY_HEADER_BYTES, file);
    fwrite(plane->samples, sizeof(float), (size_t)plane->width * plane->height, file);
    return CLI_OK;
}

static int write_plane(const export_layout *layout, uint32_t index, export_plane plane,
                       const cli_picture *content) {
    char path[PATH_MAX];
    if (cli_join_path(path, layout->folder, layout_path(layout, index, plane).text))
        return CLI_FAILED;
    return content->bits == 32 ? cli_write_file(path, CLI_REFUSE_EXISTING, write_floats, content)
                               : cli_write_png(path, content, CLI_REFUSE_EXISTING);
}

int planes_write(const export_layout *layout, uint32_t index) {
    const rf_image image = store_image(layout->store, index);
    uint8_t *memory = malloc(planes_bytes(&image));
    if (!memory)
        return cli_fail("%s: out of memory; free some%s", image.name, cli_fewer_threads());

    const rf_pixels pixels = divide_memory(&image, memory);
    const uint32_t width = image.camera.width, height = image.camera.height;
    const cli_picture color = {width, height, image.channels, image.bits, pixels.color};
    const cli_picture mask = {width, height, 1, 8, pixels.mask};
    const cli_picture depth = {width, height, 1, depth_bits(&image), pixels.depth};
    const bool failed = cli_check(rf_store_read_pixels(layout->store, index, NULL, &pixels)) ||
                        write_plane(layout, index, PLANE_COLOR, &color) ||
                        (layout->has_masks && write_plane(layout, index, PLANE_MASK, &mask)) ||
                        (pixels.depth && write_plane(layout, index, PLANE_DEPTH, &depth));
    free(memory);
    return failed ? CLI_FAILED : CLI_OK;
}
