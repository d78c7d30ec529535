#include "store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "format/lattice.h"

static size_t tile_bytes(const rf_disk_image *image) {
    return rf_image_tile_count(image) * sizeof(rf_disk_tile);
}

static uint64_t checksum_of(const rf_disk_image *image, const void *tiles) {
    return rf_hash(tiles, tile_bytes(image), rf_hash(image, sizeof *image, RF_FORMAT_VERSION));
}

/* A truncated journal is normal. An I/O error is reported, since the entries may still be there. */
static rf_status end_of_entries(rf_status read) {
    return read == RF_ERROR_DAMAGED ? RF_OK : read;
}

static rf_status read_entries(const rf_journal *journal, rf_buffer *images, rf_buffer *tiles) {
    rf_disk_image image;
    uint64_t checksum;
    for (uint64_t offset = 0;; offset += sizeof image + tile_bytes(&image) + sizeof checksum) {
        rf_status read = rf_file_read(journal->fd, journal->path, &image, sizeof image, offset);
        if (read != RF_OK || rf_camera_check(&image.camera) != RF_OK)
            return end_of_entries(read);
        const size_t bytes = tile_bytes(&image);
        RF_TRY(rf_buffer_reserve(tiles, bytes + sizeof checksum));
        uint8_t *rest = tiles->data + tiles->length;
        read = rf_file_read(journal->fd, journal->path, rest, bytes + sizeof checksum,
                            offset + sizeof image);
        if (read != RF_OK)
            return end_of_entries(read);
        memcpy(&checksum, rest + bytes, sizeof checksum);
        if (checksum != checksum_of(&image, rest))
            return RF_OK;
        image.first_tile = (uint32_t)(tiles->length / sizeof(rf_disk_tile));
        RF_TRY(rf_buffer_append(images, &image, sizeof image));
        tiles->length += bytes;
    }
}

rf_status rf_journal_open(rf_journal *journal, const char *partial_path, rf_buffer *images,
                          rf_buffer *tiles) {
    char *path;
    if (asprintf(&path, "%s.journal", partial_path) < 0)
        return RF_OUT_OF_MEMORY("a file name");
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (fd < 0) {
        rf_set_error("%s: cannot open it: %s; %s", path, rf_errno_text(errno),
                     rf_errno_remedy(errno, "check that the folder is writable and has room"));
        free(path);
        return RF_ERROR_IO;
    }
    *journal = (rf_journal){.path = path, .fd = fd};
    return read_entries(journal, images, tiles);
}

rf_status rf_journal_append(rf_journal *journal, const rf_disk_image *image,
                            const rf_disk_tile *tiles) {
    if (!journal->path)
        return RF_OK;
    const uint64_t checksum = checksum_of(image, tiles);
    rf_buffer *entry = &journal->entry;
    entry->length = 0;
    RF_TRY(rf_buffer_append(entry, image, sizeof *image));
    RF_TRY(rf_buffer_append(entry, tiles, tile_bytes(image)));
    RF_TRY(rf_buffer_append(entry, &checksum, sizeof checksum));
    RF_TRY(rf_file_write(journal->fd, journal->path, entry->data, entry->length, journal->length));
    journal->length += entry->length;
    return RF_OK;
}

void rf_journal_remove(const rf_journal *journal) {
    if (journal->path && rf_file_is_at(journal->fd, journal->path))
        (void)unlink(journal->path);
}

void rf_journal_close(rf_journal *journal) {
    if (journal->path)
        (void)close(journal->fd);
    free(journal->path);
    rf_buffer_free(&journal->entry);
}
