/* Writes a store's pages, from the tiles that are already in its file and from its spool. */
#ifndef RF_STORE_COARSE_H
#define RF_STORE_COARSE_H

#include "base/buffer.h"
#include "store/partial.h"
#include "store/spool.h"

/* `store` needs its file, images, names, tiles and planes. Appends the pages to `file`, and fills
 * the two empty buffers with the sections that describe them. */
rf_status rf_coarse_write(rf_store *store, const rf_spool *spool, uint32_t threads,
                          rf_partial *file, rf_buffer *pages, rf_buffer *page_tiles);

#endif
