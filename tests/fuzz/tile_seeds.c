/* Writes the first inputs of the tile target into the current folder. */
#include "store/store.h"
#include "support/capture.h"
#include "tile.h"

#include <stdio.h>

/* The image must fit one tile. */
static void write_seed(const char *path, image_spec spec) {
    test_capture capture = make_capture(path, &spec, 1);
    const file_contents store = read_file(path);
    const rf_disk_tile *entry = capture.store->tiles;
    const size_t part_bytes = entry->level_end[RF_LEVELS - 1];

    tile_header header = {spec.width - 1, spec.height - 1, spec.channels == 1, 0x0f0f00f0, 0};
    rendered_image *rendered = render_image(spec, 0);
    const uint8_t *samples = rendered->pixels.color;
    for (size_t i = 0; i < (size_t)spec.width * spec.height * spec.channels; i++)
        header.sample_sum += samples[i];

    uint8_t *seed = allocate(sizeof header + part_bytes, 1);
    memcpy(mempcpy(seed, &header, sizeof header), store.bytes + entry->offset, part_bytes);
    write_file(path, seed, sizeof header + part_bytes);
    free(seed);
    free_rendered_image(rendered);
    free(store.bytes);
    free_capture(&capture);
}

int main(void) {
    static const struct {
        uint32_t width, height;
        int quality;
    } shapes[] = {{9, 70, 100}, {3, 5, 90}, {255, 33, 30}, {256, 256, 2}};
    static const jpeg_kind kinds[] = {JPEG_444, JPEG_422, JPEG_420};
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        for (size_t kind = 0; kind <= COUNT_OF(kinds); kind++) {
            const bool grey = kind == COUNT_OF(kinds);
            char path[32];
            snprintf(path, sizeof path, "%zu-%zu", shape, kind);
            write_seed(path, (image_spec){.width = shapes[shape].width,
                                          .height = shapes[shape].height,
                                          .channels = grey ? 1 : 3,
                                          .jpeg = {.kind = kinds[grey ? 0 : kind],
                                                   .quality = shapes[shape].quality}});
        }
    }
    return 0;
}
