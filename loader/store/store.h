/* An open store: its file, and its tables in memory. Nothing in them changes after open. */
#ifndef RF_STORE_STORE_H
#define RF_STORE_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "format/lattice.h"
#include "geometry/camera.h"

struct rf_store {
    atomic_uint references;
    char *path;
    int fd;
    int direct_fd;        /* the same file with O_DIRECT, or -1 */
    uint32_t block_bytes; /* the alignment of direct reads: from a sector up to 4 KiB */
    rf_disk_header header;
    rf_disk_section sections[RF_MAX_SECTIONS];

    rf_disk_image *images;
    char *names;
    rf_disk_tile *tiles;
    rf_disk_page *pages;
    uint32_t *page_tiles;
    rf_disk_scene *scene;
    rf_disk_world world;    /* all zeros without its section */
    rf_disk_floats *floats; /* NULL without such images */
    rf_disk_layer *layers;  /* these four are NULL without layers */
    rf_disk_map *maps;
    rf_disk_slab *slabs;
    rf_disk_page *layer_pages;
    uint32_t image_count, tile_count, page_count, float_count, layer_count, map_count;
    uint64_t name_bytes;
    uint32_t planes;    /* those of all images together */
    uint64_t pixels_id; /* what a checkpoint is tied to */

    pthread_mutex_t points_lock;
    uint8_t *points; /* read at first use */
};

/* Adds a reference, for rf_store_close to drop. */
rf_store *rf_store_retain(rf_store *store);

/* The host memory that the tables take. */
uint64_t rf_store_table_bytes(const rf_store *store);

/* NULL if the store has no section of this type. */
const rf_disk_section *rf_store_find_section(const rf_store *store, rf_section_type type);

/* Reads a section that the store has into memory from malloc, unless it claims more than
 * `max_bytes`. */
rf_status rf_store_read_section(const rf_store *store, rf_section_type type, uint64_t max_bytes,
                                void **raw, uint64_t *raw_bytes);

/* The same for a section that is an array of `least` to `most` entries. `count` may be NULL. */
rf_status rf_store_read_table(const rf_store *store, rf_section_type type, size_t entry_bytes,
                              uint64_t least, uint64_t most, void **table, uint32_t *count);

/* Checks the tables against each other and the file's size, so that decoders can trust them. */
rf_status rf_store_check_images(rf_store *store);
rf_status rf_store_check_tiles(const rf_store *store);
rf_status rf_store_check_pages(const rf_store *store);

/* Fails unless `index` is an image, and with `decodable` one that this release can decode. */
rf_status rf_store_require_image(const rf_store *store, uint32_t index, bool decodable);

/* Fails unless the image, which must be one, has a time. */
rf_status rf_store_require_time(const rf_store *store, uint32_t index);

#define RF_DAMAGED(store, format, ...)                                                             \
    RF_FAIL(RF_ERROR_DAMAGED, "%s: damaged: " format "; copy or pack it again", (store)->path,     \
            __VA_ARGS__)

RF_SHARED bool rf_store_holds(const rf_store *store, uint64_t offset, uint64_t bytes) {
    return offset <= store->header.file_bytes && bytes <= store->header.file_bytes - offset;
}

RF_SHARED const rf_disk_image *rf_tile_image(const rf_store *store, uint32_t tile) {
    return &store->images[store->tiles[tile].image];
}

RF_SHARED const char *rf_image_name(const rf_store *store, const rf_disk_image *image) {
    return store->names + image->name_offset;
}

RF_SHARED rf_tile_shape rf_store_tile_shape(const rf_store *store, uint32_t tile) {
    const rf_disk_image *image = rf_tile_image(store, tile);
    return rf_tile_shape_of(image, tile - image->first_tile);
}

#endif
