/* The parts of the JPEG codec that its round trips do not reach. */
#include "support/capture.h"

#include <math.h>

#include "codecs/jpeg/huffman.h"
#include "kernels/jpeg.h"
#include "store/page.h"

enum { PLANES_BYTES = 3 * RF_TILE_PIXELS, UNWRITTEN = 0xa5 };

static test_capture photos;
static file_contents photos_file;
static rf_jpeg_decoder decoder;

static int make_photos(void **state) {
    (void)state;
    photos = make_jpeg_capture("photos.rays");
    photos_file = read_file(photos.path);
    return 0;
}

static int free_photos(void **state) {
    (void)state;
    free(photos_file.bytes);
    free_capture(&photos);
    return 0;
}

/* With no bytes for a tile in another codec. */
static rf_jpeg_tile jpeg_part_of(uint32_t tile) {
    const rf_tile_shape shape = rf_store_tile_shape(photos.store, tile);
    const rf_tile_parts parts = rf_tile_parts_of(photos.store, tile, 0);
    return (rf_jpeg_tile){photos_file.bytes + photos.store->tiles[tile].offset + parts.host_bytes,
                          parts.device_bytes, (uint16_t)shape.width, (uint16_t)shape.height,
                          photos.specs[photos.store->tiles[tile].image].channels < 3};
}

static uint32_t band_count(const rf_jpeg_tile *part) {
    return (uint32_t)rf_divide_up(part->height, RF_JPEG_BAND_ROWS);
}

static void assert_band_is_exact(uint32_t tile, uint32_t band) {
    const rf_tile_shape shape = rf_store_tile_shape(photos.store, tile);
    const uint32_t index = photos.store->tiles[tile].image;
    const image_spec *spec = &photos.specs[index];
    const uint32_t top = band * RF_JPEG_BAND_ROWS;
    for (uint32_t y = top; y < RF_MIN(top + RF_JPEG_BAND_ROWS, shape.height); y++)
        for (uint32_t x = 0; x < shape.width; x++)
            for (uint32_t channel = 0; channel < 3; channel++)
                assert_int_equal(rf_jpeg_pixel(&decoder, x, y) >> 8 * channel & 255,
                                 sample_at(spec, index, shape.column * RF_TILE_SIDE + x,
                                           shape.row * RF_TILE_SIDE + y,
                                           spec->channels < 3 ? 0 : channel));
}

TEST(any_band_may_follow_any_other) {
    for (uint32_t tile = 0; tile < photos.store->tile_count; tile++) {
        const rf_jpeg_tile part = jpeg_part_of(tile);
        const uint32_t bands = part.length ? band_count(&part) : 0;
        for (uint32_t pair = 0; pair < bands * bands; pair++) {
            memset(&decoder, (int)scramble(pair), sizeof decoder);
            rf_jpeg_begin_tile(&decoder, &part);
            if (pair / bands != pair % bands)
                rf_jpeg_decode_band(&decoder, &part, pair / bands);
            rf_jpeg_decode_band(&decoder, &part, pair % bands);
            assert_band_is_exact(tile, pair % bands);
        }
    }
}

static void assert_only_its_planes_are_written(const rf_jpeg_tile *part) {
    static uint8_t planes[PLANES_BYTES + 1], unwritten[PLANES_BYTES + 1];
    memset(planes, UNWRITTEN, sizeof planes);
    memset(unwritten, UNWRITTEN, sizeof unwritten);
    rf_jpeg_begin_tile(&decoder, part);
    for (uint32_t band = 0; band < band_count(part); band++) {
        rf_jpeg_decode_band(&decoder, part, band);
        rf_jpeg_write_band(&decoder, part, band, planes);
    }
    for (size_t plane = 0; plane < (part->grey ? 1 : 3); plane++)
        memset(planes + plane * RF_TILE_PIXELS, UNWRITTEN, (size_t)part->width * part->height);
    assert_true(memcmp(planes, unwritten, sizeof planes) == 0);
}

/* Each copy is just as long as it claims, so a sanitizer also sees any read past its end. */
TEST(any_bytes_stay_in_bounds) {
    for (uint64_t trial = 0, key = 0; trial < 1500; trial++) {
        rf_jpeg_tile part = jpeg_part_of(trial % photos.store->tile_count);
        if (trial % 5 == 0)
            part.length = (uint32_t)(scramble(key++) % (part.length + 1));
        uint8_t *bytes = allocate(RF_MAX(part.length, 1), 1);
        memcpy(bytes, part.bytes, part.length);
        const uint32_t reach = trial % 2 ? part.length : RF_MIN(part.length, 24);
        for (uint32_t changes = reach ? 1U << trial % 13 : 0; changes > 0; changes--) {
            const uint64_t random = scramble(key++);
            bytes[random % reach] = (uint8_t)(random >> 56);
        }
        part.bytes = bytes;
        assert_only_its_planes_are_written(&part);
        free(bytes);
    }
}

static void assert_same_level(const rf_level_pixels *found, const rf_level_pixels *expected) {
    assert_int_equal(found->pixels, expected->pixels);
    for (int plane = 0; plane < RF_PLANES; plane++) {
        assert_int_equal(!found->planes[plane], !expected->planes[plane]);
        if (found->planes[plane])
            assert_memory_equal(found->planes[plane], expected->planes[plane], found->pixels);
    }
}

/* The same images, given to the writer as libjpeg's pixels. */
static rf_store *pack_as_levels(const char *path) {
    rf_writer *writer = NULL;
    rf_store *store = NULL;
    assert_ok(rf_writer_open(path, NULL, &writer));
    for (uint32_t index = 0; index < photos.count; index++) {
        rendered_image *rendered = render_image(photos.specs[index], index);
        assert_ok(rf_writer_add(writer, &rendered->image, &rendered->pixels));
        free_rendered_image(rendered);
    }
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    assert_ok(rf_store_open(path, &store));
    return store;
}

static rf_level_pixels decode_level(rf_coder *coder, const rf_store *store, file_contents file,
                                    uint32_t tile, uint32_t level) {
    rf_level_pixels decoded;
    const rf_tile_bytes bytes = {.tile = tile, .bytes = file.bytes + store->tiles[tile].offset};
    assert_ok(rf_tile_decode_level(coder, store, bytes, level, &decoded));
    return decoded;
}

/* That is what lets a checkpoint resume on a store that was packed again. */
TEST(levels_and_pages_are_those_of_the_levels_codec) {
    const rf_store *store = photos.store;
    rf_store *twin = pack_as_levels("twin.rays");
    const file_contents twin_file = read_file(twin->path);
    rf_coder *coder, *twin_coder;
    assert_int_equal(store->pixels_id, twin->pixels_id);
    assert_ok(rf_coder_create(store->planes, &coder));
    assert_ok(rf_coder_create(store->planes, &twin_coder));

    for (uint32_t i = 0; i < store->tile_count * RF_LEVELS; i++) {
        const uint32_t tile = i / RF_LEVELS, level = i % RF_LEVELS;
        const rf_level_pixels found = decode_level(coder, store, photos_file, tile, level);
        const rf_level_pixels expected = decode_level(twin_coder, twin, twin_file, tile, level);
        assert_same_level(&found, &expected);
    }
    for (const rf_disk_page *page = store->pages; page < store->pages + store->page_count; page++) {
        rf_page_reader reader;
        assert_ok(rf_page_decode(coder, store, page, photos_file.bytes + page->offset, &reader));
        for (uint32_t i = 0; i < page->tile_count; i++) {
            const uint32_t tile = store->page_tiles[page->first + i];
            const rf_level_pixels expected =
                decode_level(twin_coder, twin, twin_file, tile, page->level);
            rf_level_pixels found;
            rf_page_next(&reader, tile, &found);
            assert_same_level(&found, &expected);
        }
    }
    rf_coder_free(coder);
    rf_coder_free(twin_coder);
    free(twin_file.bytes);
    rf_store_close(twin);
}

/* The least cost of any prefix code, by trying every length for each symbol in turn. */
static uint64_t least_cost(const uint32_t *weights, uint32_t count) {
    uint64_t with_entries[RF_JPEG_ENTRIES + 1] = {0};
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t room = RF_JPEG_ENTRIES + 1; room-- > 0;) {
            uint64_t least = UINT64_MAX / 2;
            for (uint32_t bits = 1; bits <= RF_JPEG_MAX_CODE_BITS; bits++)
                if (RF_JPEG_ENTRIES >> bits <= room)
                    least = RF_MIN(least, with_entries[room - (RF_JPEG_ENTRIES >> bits)] +
                                              (uint64_t)weights[i] * bits);
            with_entries[room] = least;
        }
    }
    return with_entries[RF_JPEG_ENTRIES];
}

TEST(huffman_codes_are_prefix_codes_of_the_least_cost) {
    for (uint32_t trial = 0; trial < 4 * RF_HUFFMAN_MAX_SYMBOLS; trial++) {
        const uint32_t count = 1 + trial % RF_HUFFMAN_MAX_SYMBOLS;
        uint32_t weights[RF_HUFFMAN_MAX_SYMBOLS];
        for (uint32_t i = 0; i < count; i++) {
            const uint64_t random = scramble(trial * 1000 + i);
            weights[i] = (uint16_t)random >> (random >> 32) % 17;
        }
        rf_huffman_code codes[RF_HUFFMAN_MAX_SYMBOLS];
        rf_huffman_codes(weights, count, codes);
        bool taken[RF_JPEG_ENTRIES] = {false};
        uint64_t cost = 0;
        for (uint32_t i = 0; i < count; i++) {
            assert_in_range(codes[i].bits, 1, RF_JPEG_MAX_CODE_BITS);
            const uint32_t entries = RF_JPEG_ENTRIES >> codes[i].bits;
            for (uint32_t entry = codes[i].value * entries; entry < (codes[i].value + 1) * entries;
                 entry++) {
                assert_true(entry < RF_JPEG_ENTRIES && !taken[entry]);
                taken[entry] = true;
            }
            cost += (uint64_t)weights[i] * codes[i].bits;
        }
        assert_int_equal(cost, least_cost(weights, count));
    }
}

TEST(each_coefficient_has_the_table_that_the_format_names) {
    for (uint32_t count = 1; count < RF_JPEG_BLOCK_SIZE; count++) {
        rf_jpeg_progress progress = rf_jpeg_progress_of(count);
        for (uint32_t done = 0; done < count; done++)
            assert_int_equal(rf_jpeg_next_ac_table(&progress),
                             3 + fmax(0, 4 + floor(log2((count - done) / (done + 4.0)))));
    }
}

TEST(every_chroma_gives_the_colour_that_the_format_names) {
    for (int32_t i = 0; i < 3 << 16; i++) {
        const int32_t u = i % 256 - 128, v = i / 256 % 256 - 128, luma = (i >> 16) * 255 / 2;
        const rf_jpeg_rgb rgb =
            rf_jpeg_rgb_of((uint8_t)luma, (int16_t)(u + 128), (int16_t)(v + 128));
        assert_int_equal(rgb.red, rf_jpeg_clamp(luma + ((91881 * v + 32768) >> 16)));
        assert_int_equal(rgb.green, rf_jpeg_clamp(luma + ((32768 - 22554 * u - 46802 * v) >> 16)));
        assert_int_equal(rgb.blue, rf_jpeg_clamp(luma + ((116130 * u + 32768) >> 16)));
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_band_may_follow_any_other),
        cmocka_unit_test(any_bytes_stay_in_bounds),
        cmocka_unit_test(levels_and_pages_are_those_of_the_levels_codec),
        cmocka_unit_test(huffman_codes_are_prefix_codes_of_the_least_cost),
        cmocka_unit_test(each_coefficient_has_the_table_that_the_format_names),
        cmocka_unit_test(every_chroma_gives_the_colour_that_the_format_names),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_photos, free_photos);
}
