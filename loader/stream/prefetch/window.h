/* Where compressed tiles wait to be decoded.
 *
 * The window keeps the tiles that the order comes back to: their device parts on the device, as far
 * as there is room, and the rest on the host. What fits in neither is read again. A device part
 * that is not kept on the device passes through the inbox, a first-in, first-out buffer there.
 *
 * None of this changes a result. Every call but open and close needs the ring state's lock. */
#ifndef RF_STREAM_PREFETCH_WINDOW_H
#define RF_STREAM_PREFETCH_WINDOW_H

#include "stream/prefetch/feed.h"

/* The most that rf_kept's 32-bit offsets can address. */
#define RF_MOST_DEVICE_WINDOW_BYTES ((uint64_t)(UINT32_MAX - 1) * RF_PART_ALIGNMENT)
#define RF_MOST_HOST_WINDOW_BYTES ((uint64_t)UINT32_MAX - 1)

typedef struct rf_window_plan {
    uint64_t begin;       /* of the inbox, within the stream's area. The window follows it. */
    uint64_t inbox_bytes; /* 0 if the host decodes everything */
    uint64_t device_bytes, host_bytes;
    bool keeps_all;      /* every tile fits, so the window never starts afresh */
    uint64_t page_bytes; /* what that leaves of host_bytes for keeping pages too */
} rf_window_plan;

/* How far the workers have come: in items, and in bytes that have passed through the inbox. */
typedef struct rf_progress {
    uint64_t items, inbox_bytes;
} rf_progress;

/* How much of the window and the inbox is in use. */
typedef struct rf_window_use {
    uint64_t device_bytes, host_bytes, page_bytes;
    uint64_t inbox_bytes; /* a running total, with the gaps where the inbox wraps around */
} rf_window_use;

/* Where a tile or a page is kept. The offsets count from 1, so that all zeros is nowhere. */
typedef struct rf_kept {
    uint64_t first_user; /* the item whose visit brought it, plus 1; or 0 if it is yet to be read */
    uint32_t device_at;  /* in multiples of RF_PART_ALIGNMENT */
    uint32_t host_at;
} rf_kept;

/* The `first_user` of a tile or a page that arrived before the workers were last started. */
#define RF_KEPT_EARLIER UINT64_MAX

typedef struct rf_window {
    const rf_store *store;
    rf_window_plan plan;
    uint8_t *inbox, *device, *host;
    rf_kept *kept; /* for each tile of the store and then each page; NULL if nothing is kept */
    rf_window_use use;
    rf_visit first_visit;
    uint64_t since; /* the first item of that visit; tiles that were kept before it are dropped */
} rf_window;

/* What a worker must read, copy and upload before it can decode a source. */
typedef struct rf_fetch {
    uint32_t read_bytes; /* from the file; the job points the source's `bytes` at them */
    bool uploads;        /* the device part, to the source's on_device */
    uint32_t kept_bytes; /* of those that it reads, to be copied to `kept_at` */
    uint8_t *kept_at;
    bool is_new; /* the window keeps something of it from now on */
    rf_kept entry;
} rf_fetch;

uint64_t rf_window_index_bytes(const rf_store *store);

/* The window must be zeroed. Close is needed even if open fails. */
rf_status rf_window_open(rf_window *window, const rf_store *store, bool keeps, uint64_t host_bytes);
void rf_window_close(rf_window *window);

/* Makes the next restart drop all tiles. */
void rf_window_forget(rf_window *window);

/* Prepares for workers that start at `position`, after the previous ones came as far as `done`. A
 * window that keeps all tiles holds on to those that have arrived, unless its memory moves. The
 * plan has the host_bytes that the window was opened with. */
void rf_window_restart(rf_window *window, const rf_window_plan *plan, uint8_t *area,
                       rf_progress done, uint64_t position);

/* Starts afresh if the visit, whose first item is `position`, is in another window of the order. */
void rf_window_enter(rf_window *window, const rf_visit *visit, uint64_t position);

/* Finds room for one of the visit's sources, and adds it to `use`. False if that has to wait
 * until more is `done`. The window stays as it is, since the visit may yet be left for another job.
 */
bool rf_window_find_room(const rf_window *window, const rf_visit *visit, rf_progress done,
                         rf_window_use *use, rf_source *source, rf_fetch *fetch);

/* Commits what rf_window_find_room found, for a visit whose first item is `position`. */
void rf_window_commit(rf_window *window, const rf_window_use *use, const rf_source *sources,
                      const rf_fetch *fetches, uint32_t count, uint64_t position);

#endif
