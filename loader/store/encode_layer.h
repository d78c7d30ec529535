/* Adds layers to an encoded image, and enters them in the writer's tables. */
#ifndef RF_STORE_ENCODE_LAYER_H
#define RF_STORE_ENCODE_LAYER_H

#include "store/encode.h"
#include "store/store.h"

/* Fills the empty `by_tag` with a store's maps, sorted by source tag. The store must outlive it. */
rf_status rf_index_maps_by_tag(const rf_store *store, rf_buffer *by_tag);

/* As rf_writer_reuse_layer. Without a store, `by_tag` is empty. */
rf_status rf_encode_layer_by_reuse(const rf_store *store, const rf_buffer *by_tag,
                                   rf_encoded_image *encoded, const rf_layer *layer,
                                   uint32_t *reused);

/* Fails unless the image's layers agree with those in the writer's sections, and makes room there.
 */
rf_status rf_layer_tables_prepare(rf_buffer sections[RF_SECTION_TYPES],
                                  const rf_encoded_image *encoded);

/* After that check, enters the layers of image number `image`, whose bytes start at `offset` in the
 * file. */
void rf_layer_tables_add(rf_buffer sections[RF_SECTION_TYPES], const rf_encoded_image *encoded,
                         uint32_t image, uint64_t offset);

#endif
