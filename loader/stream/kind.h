/* The interface of a kind of stream (rays, patches or views), as a table of functions. Each kind
 * has a folder.
 *
 * Workers follow an endless sequence of visits, and decode each into items of the ring: the record
 * of a pixel, the records of a patch, or the slot of a tile. The caller's thread takes batches from
 * the ring. */
#ifndef RF_STREAM_KIND_H
#define RF_STREAM_KIND_H

#include "stream/prefetch/feed.h"

typedef struct rf_blueprint rf_blueprint;

typedef enum rf_stream_output { RF_GIVES_RAYS, RF_GIVES_VIEWS } rf_stream_output;

struct rf_stream_kind {
    rf_stream_output gives;
    const char *counts; /* what an epoch consists of, for messages */

    /* ---- Planning ---- */

    /* Once the images are chosen: counts what they give, and sets the shape of an item, the cameras
     * and the smallest ring. */
    rf_status (*measure)(rf_blueprint *blueprint);
    /* Sets the order, the ring's items and what to allocate, given the room beside the cameras. */
    void (*lay_out)(rf_blueprint *blueprint, uint64_t room_bytes);
    /* The key must leave the rank a share. */
    void (*init_order)(rf_order *order, const rf_selection *selection, const rf_order_key *key);
    /* Fills in the plan's passes and reads. */
    void (*describe)(const rf_blueprint *blueprint, rf_plan *plan);

    /* ---- Filling the ring ---- */

    /* The order returns to a tile so soon that a window pays even if it cannot keep every tile. */
    bool revisits_tiles;
    size_t scratch_bytes; /* working memory for each worker */
    /* Further working memory for items with layers. NULL if this kind's items have none. */
    size_t (*layer_scratch_bytes)(const rf_layer_choice *layers);
    /* Lists the pages or tiles that a visit decodes, and returns how many. */
    uint32_t (*list_sources)(const rf_selection *selection, const rf_visit *visit,
                             rf_source sources[RF_VISIT_SOURCES]);
    /* These three are called under the ring state's lock. A visit of no items says that there is
     * none yet. */
    rf_visit (*peek)(rf_feed *feed);
    void (*advance)(rf_feed *feed, uint32_t items);
    /* The offset in a visit's items from which the host writes. Kernels write what is before. */
    size_t (*first_staged_byte)(const rf_feed *feed, const rf_visit *visit,
                                const rf_source *sources);
    /* On any worker. Writes those bytes, and adds the tasks for the kernel. */
    rf_status (*decode)(const rf_feed *feed, const rf_decoding *work);
    /* On any worker. Decodes a tile's layers into the layer window, given its mask as the source.
     * NULL if the kind has no such window: patches need other pixels of a tile at each visit. */
    rf_status (*keep_layers)(const rf_feed *feed, const rf_decoding *work);

    /* ---- Taking from it, with the stream's target current ---- */

    /* Fails for a position that the stream cannot go on from. NULL if it can from any. */
    rf_status (*check_seek)(const rf_stream *stream, uint64_t position);
    /* Goes on from the stream's position. With `refill`, the workers are stopped, and it returns
     * the feed to start them on. */
    rf_feed *(*seek)(rf_stream *stream, bool refill);
    /* How far the ring must be filled, in items, before `count` more rays or views can be taken, or
     * as many as the ring can hold. */
    uint64_t (*needs)(const rf_stream *stream, uint64_t count);
    /* How many rays or views can be taken once the ring is filled up to item `filled`. */
    uint64_t (*offers)(rf_stream *stream, uint64_t filled);
    /* The arguments are checked. `cameras` may be NULL for the stored ones of all images. */
    rf_status (*set_cameras)(rf_stream *stream, const uint32_t *images, const rf_camera *cameras,
                             uint32_t count, void *queue);
};

extern const rf_stream_kind rf_stream_of_rays, rf_stream_of_patches, rf_stream_of_views;

#endif
