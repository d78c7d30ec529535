#include "stream/prefetch/window.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/host.h"

#define NOWHERE UINT32_MAX

uint64_t rf_window_index_bytes(const rf_store *store) {
    return ((uint64_t)store->tile_count + store->page_count) * sizeof(rf_kept);
}

rf_status rf_window_open(rf_window *window, const rf_store *store, bool keeps,
                         uint64_t host_bytes) {
    window->store = store;
    window->plan.host_bytes = host_bytes;
    window->kept = keeps ? malloc(rf_window_index_bytes(store)) : NULL;
    window->host = host_bytes ? rf_pages_alloc(host_bytes) : NULL;
    if ((keeps && !window->kept) || (host_bytes && !window->host))
        return RF_OUT_OF_MEMORY("the window of tiles");
    return RF_OK;
}

void rf_window_close(rf_window *window) {
    free(window->kept);
    rf_pages_free(window->host, window->plan.host_bytes);
}

void rf_window_reset(rf_window *window, const rf_window_plan *plan, uint8_t *area,
                     uint64_t position) {
    window->plan = *plan;
    window->inbox = plan->inbox_bytes ? area + plan->begin : NULL;
    window->device = plan->device_bytes ? window->inbox + plan->inbox_bytes : NULL;
    window->use = (rf_window_use){0};
    window->since = position;
    if (window->kept)
        memset(window->kept, 0, rf_window_index_bytes(window->store));
}

void rf_window_enter(rf_window *window, const rf_visit *visit, uint64_t position) {
    const rf_visit *first = &window->first_visit;
    if (window->plan.keeps_all || (visit->window == first->window && visit->level == first->level &&
                                   visit->epoch == first->epoch))
        return;
    window->first_visit = *visit;
    window->since = position;
    window->use = (rf_window_use){.inbox_bytes = window->use.inbox_bytes};
}

static rf_kept *entry_of(const rf_window *window, const rf_source *source) {
    return &window->kept[source->id + (source->is_page ? window->store->tile_count : 0)];
}

/* Takes room for as much of the source as fits. */
static rf_kept admit(const rf_window *window, const rf_source *source, rf_window_use *use,
                     uint32_t *host_bytes) {
    const rf_window_plan *plan = &window->plan;
    const uint32_t device_bytes = rf_padded_part_bytes(source->parts);
    rf_kept entry = {.device_at = NOWHERE, .host_at = NOWHERE};
    *host_bytes = rf_source_bytes(source);
    if (device_bytes && use->device_bytes + device_bytes <= plan->device_bytes) {
        entry.device_at = (uint32_t)(use->device_bytes / RF_PART_ALIGNMENT);
        use->device_bytes += device_bytes;
        *host_bytes = source->parts.host_bytes;
    }
    const uint32_t page_bytes = source->is_page ? *host_bytes : 0;
    if (*host_bytes && use->host_bytes + *host_bytes <= plan->host_bytes &&
        use->page_bytes + page_bytes <= plan->page_bytes) {
        entry.host_at = (uint32_t)use->host_bytes;
        use->host_bytes += *host_bytes;
        use->page_bytes += page_bytes;
    }
    return entry;
}

/* NULL if the inbox is too full. A part never wraps around its end. */
static uint8_t *take_from_inbox(const rf_window *window, uint32_t bytes, rf_progress done,
                                rf_window_use *use) {
    const uint64_t size = window->plan.inbox_bytes;
    uint64_t begin = use->inbox_bytes;
    if (begin % size + bytes > size)
        begin = rf_round_up(begin, size);
    if (begin + bytes - done.inbox_bytes > size)
        return NULL;
    use->inbox_bytes = begin + bytes;
    return window->inbox + begin % size;
}

bool rf_window_place(const rf_window *window, const rf_visit *visit, rf_progress done,
                     rf_window_use *use, rf_source *source, rf_fetch *fetch) {
    const rf_window_plan *plan = &window->plan;
    /* What stays for good must serve every level. */
    if (plan->keeps_all && !source->is_page)
        *source = rf_tile_source(window->store, source->id, RF_LEVELS - 1);

    const bool was_kept = window->kept && entry_of(window, source)->ready_at > window->since;
    rf_kept entry = was_kept ? *entry_of(window, source) : (rf_kept){0, NOWHERE, NOWHERE};
    *fetch = (rf_fetch){0};
    if (!was_kept && window->kept && (plan->keeps_all || visit->later_passes)) {
        fetch->entry = entry = admit(window, source, use, &fetch->kept_bytes);
        fetch->is_new = entry.device_at != NOWHERE || entry.host_at != NOWHERE;
    }
    /* Wait for the tile to arrive, or for the last use of those whose room it takes. */
    if (done.items < (fetch->is_new ? window->since : entry.ready_at))
        return false;

    const bool decoded_on_device = source->parts.device_bytes && plan->inbox_bytes;
    const bool is_on_device = was_kept && entry.device_at != NOWHERE;
    fetch->uploads = decoded_on_device && !is_on_device;
    if (entry.host_at != NOWHERE && was_kept) {
        source->bytes = window->host + entry.host_at;
    } else {
        fetch->read_bytes = is_on_device ? source->parts.host_bytes : rf_source_bytes(source);
        fetch->kept_at = entry.host_at != NOWHERE ? window->host + entry.host_at : NULL;
    }
    if (entry.device_at != NOWHERE)
        source->on_device = window->device + (size_t)entry.device_at * RF_PART_ALIGNMENT;
    else if (decoded_on_device)
        source->on_device = take_from_inbox(window, rf_padded_part_bytes(source->parts), done, use);
    return !decoded_on_device || source->on_device;
}

void rf_window_commit(rf_window *window, const rf_window_use *use, const rf_source *sources,
                      const rf_fetch *fetches, uint32_t count, uint64_t end) {
    window->use = *use;
    for (uint32_t i = 0; i < count; i++)
        if (fetches[i].is_new)
            *entry_of(window, &sources[i]) =
                (rf_kept){end, fetches[i].entry.device_at, fetches[i].entry.host_at};
}
