/* Opens a store: header, directory and tables. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "format/chunk.h"
#include "store/floats.h"
#include "store/layers.h"
#include "store/scene.h"

static const char *const section_names[RF_SECTION_TYPES] = {
    "images", "names",  "tiles", "pages", "page tiles",  "scene",       "sparse points",
    "world",  "layers", "maps",  "slabs", "layer pages", "float images"};

/* The alignment that direct reads need, which Linux reports from 6.1 on. Smaller blocks waste less
 * of a read, but a guess that is too small would fail or, on some file systems, go through the page
 * cache. */
static uint32_t direct_block_bytes(int fd) {
    /* STATX_DIOALIGN and the place of its two fields. They are spelled out since the kernel that
     * runs this may be newer than the headers that built it, as it is for every wheel. */
    enum { ASKS_FOR_ALIGNMENTS = 0x2000, ALIGNMENTS_OFFSET = 0x98 };
    struct statx file;
    if (statx(fd, "", AT_EMPTY_PATH, ASKS_FOR_ALIGNMENTS, &file) != 0 ||
        !(file.stx_mask & ASKS_FOR_ALIGNMENTS))
        return RF_HOST_ALIGNMENT;
    struct {
        uint32_t memory, offset;
    } alignment;
    memcpy(&alignment, (const char *)&file + ALIGNMENTS_OFFSET, sizeof alignment);
    return alignment.offset ? RF_MIN(RF_MAX(alignment.offset, alignment.memory), RF_HOST_ALIGNMENT)
                            : RF_HOST_ALIGNMENT;
}

static rf_status open_file(rf_store *store, uint64_t *file_bytes) {
    struct stat file;
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    store->fd = open(store->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (store->fd < 0 || fstat(store->fd, &file) != 0 || fcntl(store->fd, F_SETFL, 0) != 0)
        return RF_FAIL(RF_ERROR_IO, "%s: cannot open: %s; %s", store->path, rf_errno_text(errno),
                       rf_errno_remedy(errno, "check the path and its permissions"));
    if (!S_ISREG(file.st_mode))
        return RF_FAIL(RF_ERROR_NOT_A_STORE,
                       "%s: is %s, not a store; give the file that packimages wrote", store->path,
                       S_ISDIR(file.st_mode) ? "a folder" : "a device or pipe");
    *file_bytes = (uint64_t)file.st_size;
    (void)posix_fadvise(store->fd, 0, 0, POSIX_FADV_RANDOM);

    /* Opened now, while the path still leads to this file. */
    struct stat direct;
    store->direct_fd = open(store->path, O_RDONLY | O_CLOEXEC | O_DIRECT);
    if (store->direct_fd >= 0 && (fstat(store->direct_fd, &direct) != 0 ||
                                  direct.st_dev != file.st_dev || direct.st_ino != file.st_ino)) {
        (void)close(store->direct_fd);
        store->direct_fd = -1;
    }
    store->block_bytes = direct_block_bytes(store->fd);
    return RF_OK;
}

static rf_status read_header(rf_store *store, uint64_t file_bytes) {
    rf_disk_header *header = &store->header;
    RF_TRY(rf_file_read(store->fd, store->path, header, RF_MIN(sizeof *header, file_bytes), 0));
    if (memcmp(header->magic, RF_MAGIC, sizeof header->magic) != 0)
        return RF_FAIL(RF_ERROR_NOT_A_STORE, "%s: not a rayfeed store; make one with packimages",
                       store->path);
    if (file_bytes < sizeof *header)
        return rf_file_read_failed(store->path, sizeof *header, 0);
    if (header->checksum != rf_hash(header, offsetof(rf_disk_header, checksum), 0))
        return RF_DAMAGED(store, "its %s fails its checksum", "header");
    if (header->version != RF_FORMAT_VERSION)
        return RF_FAIL(
            RF_ERROR_UNSUPPORTED,
            "%s: has format version %u, and rayfeed %s reads version %d; upgrade rayfeed",
            store->path, header->version, rf_version(), RF_FORMAT_VERSION);
    if (header->file_bytes != file_bytes)
        return RF_DAMAGED(store, "it is %s, with %" PRIu64 " bytes instead of %" PRIu64,
                          file_bytes < header->file_bytes ? "truncated" : "too long", file_bytes,
                          header->file_bytes);
    return RF_OK;
}

static rf_status read_directory(rf_store *store) {
    const rf_disk_header *header = &store->header;
    const size_t bytes = header->section_count * sizeof(rf_disk_section);
    if (header->section_count < RF_BASE_SECTIONS || header->section_count > RF_MAX_SECTIONS ||
        bytes > header->file_bytes)
        return RF_DAMAGED(store, "it claims %u sections", header->section_count);
    RF_TRY(
        rf_file_read(store->fd, store->path, store->sections, bytes, header->file_bytes - bytes));
    if (rf_hash(store->sections, bytes, 0) != header->directory_hash)
        return RF_DAMAGED(store, "its %s fails its checksum", "directory");

    for (uint32_t i = 0; i < header->section_count; i++) {
        const rf_disk_section *section = &store->sections[i];
        if ((i < RF_BASE_SECTIONS && section->type != i) || section->offset > header->file_bytes ||
            section->bytes > header->file_bytes - section->offset)
            return RF_DAMAGED(store, "section %u is out of place", i);
        if (section->type >= RF_SECTION_TYPES && section->flags & RF_SECTION_REQUIRED)
            return RF_FAIL(RF_ERROR_UNSUPPORTED,
                           "%s: needs section type %u, which rayfeed %s lacks; upgrade rayfeed",
                           store->path, section->type, rf_version());
    }
    return RF_OK;
}

static rf_status inflate_section(const rf_store *store, const rf_disk_section *section,
                                 uint8_t *chunk, void *raw) {
    RF_TRY(rf_file_read(store->fd, store->path, chunk, section->bytes, section->offset));
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    if (!zstd)
        return RF_OUT_OF_MEMORY("decompression");
    const bool whole =
        rf_chunk_read(zstd, chunk, section->bytes, section->hash, raw, section->raw_bytes);
    ZSTD_freeDCtx(zstd);
    return whole ? RF_OK
                 : RF_DAMAGED(store, "its table of %s fails its checksum",
                              section_names[section->type]);
}

const rf_disk_section *rf_store_find_section(const rf_store *store, rf_section_type type) {
    for (uint32_t i = 0; i < store->header.section_count; i++)
        if (store->sections[i].type == type)
            return &store->sections[i];
    return NULL;
}

rf_status rf_store_read_section(const rf_store *store, rf_section_type type, uint64_t max_bytes,
                                void **raw, uint64_t *raw_bytes) {
    const rf_disk_section *section = rf_store_find_section(store, type);
    *raw = NULL;
    *raw_bytes = section->raw_bytes;
    if (section->raw_bytes == 0 || section->raw_bytes > max_bytes || section->bytes == 0 ||
        section->bytes > rf_chunk_bound(section->raw_bytes) ||
        section->bytes < section->raw_bytes / RF_MAX_CHUNK_RATIO)
        return RF_DAMAGED(store, "its table of %s claims %" PRIu64 " bytes", section_names[type],
                          section->raw_bytes);
    uint8_t *chunk = malloc(section->bytes);
    void *table = malloc(section->raw_bytes);
    const rf_status status = chunk && table ? inflate_section(store, section, chunk, table)
                                            : RF_OUT_OF_MEMORY(store->path);
    free(chunk);
    if (status == RF_OK)
        *raw = table;
    else
        free(table);
    return status;
}

rf_status rf_store_read_table(const rf_store *store, rf_section_type type, size_t entry_bytes,
                              uint64_t least, uint64_t most, void **table, uint32_t *count) {
    const rf_disk_section *section = rf_store_find_section(store, type);
    if (!section)
        return RF_DAMAGED(store, "its table of %s is missing", section_names[type]);
    uint64_t bytes = section->raw_bytes;
    const bool possible = bytes % entry_bytes == 0 && bytes / entry_bytes >= least;
    RF_TRY(rf_store_read_section(store, type, possible ? most * entry_bytes : 0, table, &bytes));
    if (count)
        *count = (uint32_t)(bytes / entry_bytes);
    return RF_OK;
}

static rf_status read_tables(rf_store *store) {
    /* Every image takes at least a chunk, so a small file cannot make us allocate much. */
    const uint64_t most_images =
        RF_MIN(RF_MAX_IMAGES, store->header.file_bytes / RF_CHECKSUM_BYTES);
    RF_TRY(rf_store_read_table(store, RF_SECTION_IMAGES, sizeof *store->images, 1, most_images,
                               (void **)&store->images, &store->image_count));
    RF_TRY(rf_store_read_section(store, RF_SECTION_NAMES,
                                 (uint64_t)store->image_count * (RF_MAX_NAME_BYTES + 1),
                                 (void **)&store->names, &store->name_bytes));
    RF_TRY(rf_store_check_images(store));

    const uint32_t tiles = store->tile_count;
    RF_TRY(rf_store_read_table(store, RF_SECTION_TILES, sizeof *store->tiles, tiles, tiles,
                               (void **)&store->tiles, NULL));
    RF_TRY(rf_store_check_tiles(store));

    RF_TRY(rf_store_read_table(store, RF_SECTION_PAGE_TILES, sizeof *store->page_tiles, tiles,
                               tiles, (void **)&store->page_tiles, NULL));
    RF_TRY(rf_store_read_table(store, RF_SECTION_PAGES, sizeof *store->pages, 1,
                               (uint64_t)tiles * RF_COARSE_LEVELS, (void **)&store->pages,
                               &store->page_count));
    RF_TRY(rf_store_check_pages(store));

    RF_TRY(rf_store_read_scene(store));
    RF_TRY(rf_store_read_floats(store));
    return rf_store_read_layers(store);
}

/* A hash of the pixels, masks and pages, which together decide the order of rays. Unlike the
 * store's id, it stays the same if the store is packed again with another release of zstd, or with
 * other names or poses. */
static uint64_t identify_pixels(const rf_store *store) {
    uint64_t id = store->sections[RF_SECTION_PAGE_TILES].hash;
    for (uint32_t i = 0; i < store->image_count; i++) {
        const rf_disk_image *image = &store->images[i];
        const uint64_t facts[] = {image->camera.width, image->camera.height, image->pixel_hash,
                                  image->mask_hash};
        id = rf_hash(facts, sizeof facts, id);
    }
    for (uint32_t i = 0; i < store->page_count; i++) {
        const uint64_t facts[] = {store->pages[i].level, store->pages[i].tile_count};
        id = rf_hash(facts, sizeof facts, id);
    }
    return id;
}

static rf_status load(rf_store *store, const char *path) {
    uint64_t file_bytes;
    store->path = strdup(path);
    if (!store->path)
        return RF_OUT_OF_MEMORY(path);
    RF_TRY(open_file(store, &file_bytes));
    RF_TRY(read_header(store, file_bytes));
    RF_TRY(read_directory(store));
    RF_TRY(read_tables(store));
    store->pixels_id = identify_pixels(store);
    return RF_OK;
}

static void destroy(rf_store *store) {
    if (store->fd >= 0)
        (void)close(store->fd);
    if (store->direct_fd >= 0)
        (void)close(store->direct_fd);
    free(store->path);
    free(store->images);
    free(store->names);
    free(store->tiles);
    free(store->pages);
    free(store->page_tiles);
    free(store->scene);
    free(store->points);
    free(store->floats);
    free(store->layers);
    free(store->maps);
    free(store->slabs);
    free(store->layer_pages);
    free(store);
}

rf_status rf_store_open(const char *path, rf_store **store) {
    RF_REQUIRE(store);
    *store = NULL;
    RF_REQUIRE(path);
    rf_store *opened = malloc(sizeof *opened);
    if (!opened)
        return RF_OUT_OF_MEMORY(path);
    *opened = (rf_store){
        .references = 1, .fd = -1, .direct_fd = -1, .points_lock = PTHREAD_MUTEX_INITIALIZER};
    const rf_status status = load(opened, path);
    if (status == RF_OK)
        *store = opened;
    else
        destroy(opened);
    return status;
}

rf_store *rf_store_retain(rf_store *store) {
    store->references++;
    return store;
}

void rf_store_close(rf_store *store) {
    if (store && --store->references == 0)
        destroy(store);
}

uint64_t rf_store_table_bytes(const rf_store *store) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < store->header.section_count; i++)
        if (store->sections[i].type < RF_SECTION_TYPES && i != RF_SECTION_POINTS)
            bytes += store->sections[i].raw_bytes;
    return bytes;
}
