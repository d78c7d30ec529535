/* The index of an unfinished store, kept beside it so that a later writer finds its images.
 *
 * An entry is an rf_disk_image, its rf_disk_tiles and a checksum. Nothing is synced: whoever takes
 * an image from it checks the chunks. */
#ifndef RF_STORE_JOURNAL_H
#define RF_STORE_JOURNAL_H

#include "base/buffer.h"
#include "format/format.h"

/* All zeros stands for no journal. */
typedef struct rf_journal {
    char *path;
    int fd;
    uint64_t length;
    rf_buffer entry;
} rf_journal;

/* Opens or creates the journal of a partial file, and appends what it lists, as far as that is
 * whole, to `images` and `tiles`. New entries are written over the old ones from the start, so a
 * writer that is stopped while it goes over the same images loses none. */
rf_status rf_journal_open(rf_journal *journal, const char *partial_path, rf_buffer *images,
                          rf_buffer *tiles);

rf_status rf_journal_append(rf_journal *journal, const rf_disk_image *image,
                            const rf_disk_tile *tiles);

void rf_journal_remove(const rf_journal *journal);
void rf_journal_close(rf_journal *journal);

#endif
