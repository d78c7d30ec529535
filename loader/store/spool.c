/* A tile holds each colour plane in turn, with the levels in order, and then a checksum. */
#include "store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

#define LAST_LEVEL (RF_COARSE_LEVELS - 1)

bool rf_is_spooled(const rf_disk_image *image) {
    return rf_codec_of(image)->device != NULL;
}

static size_t color_planes(const rf_disk_image *image) {
    return image->planes >> RF_PLANE_RED & 1 ? 3 : 1;
}

static size_t tile_bytes(const rf_disk_image *image, const rf_tile_shape *shape) {
    return color_planes(image) * rf_lattice_points(shape, LAST_LEVEL) + RF_CHECKSUM_BYTES;
}

static uint64_t tile_offset(const rf_spool *spool, const rf_store *store, uint32_t tile) {
    const rf_disk_image *image = rf_tile_image(store, tile);
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    const uint64_t in_side = rf_points_below(RF_TILE_SIDE, 0, LAST_LEVEL);
    const uint64_t points_before =
        shape.row * in_side * rf_points_below(image->camera.width, shape.phase_x, LAST_LEVEL) +
        shape.column * in_side * rf_points_below(shape.height, shape.phase_y, LAST_LEVEL);
    return ((const uint64_t *)spool->image_starts.data)[store->tiles[tile].image] +
           color_planes(image) * points_before +
           (uint64_t)(tile - image->first_tile) * RF_CHECKSUM_BYTES;
}

rf_status rf_spool_pick(rf_coder *coder, const rf_disk_image *image, uint32_t tile,
                        const rf_tile_colors *colors, rf_buffer *out) {
    const rf_tile_shape shape = rf_tile_shape_of(image, tile);
    const size_t bytes = tile_bytes(image, &shape) - RF_CHECKSUM_BYTES;
    RF_TRY(rf_buffer_reserve(out, bytes + RF_CHECKSUM_BYTES));
    uint32_t points = 0;
    for (uint32_t level = 0; level <= LAST_LEVEL; level++)
        points += rf_level_positions(&shape, level, coder->positions + points);

    uint8_t *picks = out->data + out->length;
    for (size_t plane = 0; plane < color_planes(image); plane++) {
        const rf_tile_colors from = *colors;
        for (size_t i = 0; i < points; i++) {
            const size_t x = coder->positions[i] % RF_TILE_SIDE;
            const size_t y = coder->positions[i] / RF_TILE_SIDE;
            picks[plane * points + i] = from.planes[plane][y * from.pitch + x * from.step];
        }
    }
    const uint64_t checksum = rf_hash(picks, bytes, image->pixel_hash + tile);
    out->length += bytes;
    return rf_buffer_append(out, &checksum, sizeof checksum);
}

/* The writer's lock on the partial file covers this name too. */
static rf_status create_file(rf_spool *spool, const char *partial_path) {
    char *path;
    if (asprintf(&path, "%s.spool", partial_path) < 0)
        return RF_OUT_OF_MEMORY("a file name");
    (void)unlink(path);
    const int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        rf_set_error("%s: cannot create it: %s; %s", path, rf_errno_text(errno),
                     rf_errno_remedy(errno, "check that the folder is writable and has room"));
        free(path);
        return RF_ERROR_IO;
    }
    (void)unlink(path);
    spool->path = path;
    spool->fd = fd;
    return RF_OK;
}

rf_status rf_spool_write(rf_spool *spool, const char *partial_path, const rf_buffer *picks) {
    RF_TRY(rf_buffer_reserve(&spool->image_starts, sizeof spool->length));
    if (picks->length == 0)
        return RF_OK;
    if (!spool->path)
        RF_TRY(create_file(spool, partial_path));
    return rf_file_write(spool->fd, spool->path, picks->data, picks->length, spool->length);
}

void rf_spool_keep(rf_spool *spool, const rf_buffer *picks) {
    (void)rf_buffer_append(&spool->image_starts, &spool->length, sizeof spool->length);
    spool->length += picks->length;
}

void rf_spool_prefetch(const rf_spool *spool, const rf_store *store, uint32_t tile) {
    (void)posix_fadvise(spool->fd, (off_t)tile_offset(spool, store, tile), RF_SPOOL_TILE_BYTES,
                        POSIX_FADV_WILLNEED);
}

rf_status rf_spool_read(const rf_spool *spool, const rf_store *store, uint32_t tile, uint32_t level,
                        uint8_t memory[RF_SPOOL_TILE_BYTES], uint8_t *planes[RF_PLANES]) {
    const rf_disk_image *image = rf_tile_image(store, tile);
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    const size_t bytes = tile_bytes(image, &shape);
    RF_TRY(rf_file_read(spool->fd, spool->path, memory, bytes, tile_offset(spool, store, tile)));
    if (!rf_chunk_is_whole(memory, bytes, image->pixel_hash + (tile - image->first_tile)))
        return RF_FAIL(RF_ERROR_IO, "%s: it does not read back as it was written; check the disk",
                       spool->path);
    const size_t points = rf_lattice_points(&shape, LAST_LEVEL);
    const size_t coarser = level ? rf_lattice_points(&shape, level - 1) : 0;
    for (size_t plane = 0; plane < color_planes(image); plane++)
        planes[plane] = memory + plane * points + coarser;
    return RF_OK;
}

void rf_spool_close(rf_spool *spool) {
    if (spool->path)
        (void)close(spool->fd);
    free(spool->path);
    rf_buffer_free(&spool->image_starts);
    *spool = (rf_spool){0};
}
