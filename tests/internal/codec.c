/* Chunks that no encoder wrote, yet with right checksums, are decoded or refused by their length.
 * The sanitizers see to it that the coder stays within its memory meanwhile. */
#include "support/capture.h"

#include "format/planes.h"
#include "store/tile.h"

enum { ESCAPE = 128 };

typedef enum {
    PLAIN,
    NO_ESCAPES,
    MOST_ESCAPES,
    MORE_ESCAPES_THAN_VALUES,
    TOO_SHORT,
    TOO_LONG,
    FORGERIES
} forgery;

static uint8_t noise[RF_PLANES * RF_TILE_PIXELS];

/* Fills `raw` and returns its length. Only colour can be packed, so grey is then plain. */
static size_t forge_level(forgery kind, uint32_t planes, size_t pixels, uint8_t *raw) {
    const size_t plain = pixels * rf_plane_count(planes);
    const bool color = planes >> RF_PLANE_RED & 1;
    memcpy(raw, noise, plain + 1);
    if (kind == TOO_LONG)
        return plain + 1;
    if (kind == TOO_SHORT)
        return plain - (color ? 2 * pixels : 0) - 1;
    if (kind == PLAIN || !color)
        return plain;
    const size_t escapes = kind == MOST_ESCAPES ? (2 * pixels - 1) / 3 : 0;
    const size_t marked = kind == MORE_ESCAPES_THAN_VALUES ? pixels : escapes;
    for (size_t i = 0; i < pixels; i++)
        raw[i] = i >= pixels - marked ? ESCAPE : raw[i] | 1;
    return plain - 2 * pixels + 3 * escapes;
}

static void decode_forgery(rf_coder *coder, rf_disk_image *image, forgery kind) {
    static uint8_t raw[sizeof noise];
    const rf_tile_shape shape = rf_tile_shape_of(image, 0);
    rf_disk_tile entry = {0};
    rf_buffer bytes = {0};
    for (uint32_t level = 0; level < RF_LEVELS; level++) {
        const size_t pixels = rf_pixels_in_level(&shape, level);
        if (pixels) {
            const size_t length = forge_level(kind, image->planes, pixels, raw);
            assert_ok(rf_chunk_write(coder->compressor, raw, &length, 1,
                                     rf_level_seed(image, 0, level), &bytes));
        }
        entry.level_end[level] = (uint32_t)bytes.length;
    }
    const rf_store store = {.path = "forged", .names = "image", .images = image, .tiles = &entry};
    const bool refused = kind >= TOO_SHORT ||
                         (kind == MORE_ESCAPES_THAN_VALUES && image->planes >> RF_PLANE_RED & 1);
    const rf_status expected = refused ? RF_ERROR_DAMAGED : RF_OK;
    assert_status(
        expected,
        rf_tile_decode_whole(coder, &store, (rf_tile_bytes){.tile = 0, .bytes = bytes.data}, NULL));
    assert_status(expected, rf_tile_decode_level(coder, &store,
                                                 (rf_tile_bytes){.tile = 0, .bytes = bytes.data},
                                                 RF_LEVELS - 1, &(rf_level_pixels){0}));
    rf_buffer_free(&bytes);
}

TEST(forged_chunks_of_every_set_of_planes_and_shape_of_tile) {
    static const uint32_t sides[][2] = {{256, 256}, {255, 65}, {1, 1},   {256, 1},
                                        {1, 256},   {2, 3},    {33, 31}, {66, 129}};
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)scramble(i);
    rf_sample_format format;
    for (uint32_t planes = 0; planes < 1U << RF_PLANES; planes++) {
        if (!rf_sample_format_of(planes, &format))
            continue;
        rf_coder *coder;
        assert_ok(rf_coder_create(planes, &coder));
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            for (forgery kind = 0; kind < FORGERIES; kind++) {
                rf_disk_image image = {.camera = plain_camera(0, sides[i][0], sides[i][1]),
                                       .pixel_hash = scramble(planes << 8 | i << 4 | kind),
                                       .planes = planes,
                                       .codec = RF_CODEC_LEVELS};
                decode_forgery(coder, &image, kind);
            }
        }
        rf_coder_free(coder);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forged_chunks_of_every_set_of_planes_and_shape_of_tile),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
