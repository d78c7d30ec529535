#include "stream/prefetch/window.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/host.h"

uint64_t rf_window_index_bytes(const rf_store *store) {
    return ((uint64_t)store->tile_count + store->page_count) * sizeof(rf_kept);
}

rf_status rf_window_open(rf_window *window, const rf_store *store, bool keeps,
                         uint64_t host_bytes) {
    window->store = store;
    window->plan.host_bytes = host_bytes;
    window->kept = keeps ? calloc(1, rf_window_index_bytes(store)) : NULL;
    window->host = host_bytes ? rf_aligned_alloc(host_bytes) : NULL;
    if ((keeps && !window->kept) || (host_bytes && !window->host))
        return RF_OUT_OF_MEMORY("the window of tiles");
    return RF_OK;
}

void rf_window_close(rf_window *window) {
    free(window->kept);
    rf_aligned_free(window->host, window->plan.host_bytes);
}

void rf_window_forget(rf_window *window) {
    window->plan.keeps_all = false;
}

void rf_window_restart(rf_window *window, const rf_window_plan *plan, uint8_t *area,
                       rf_progress done, uint64_t position) {
    uint8_t *device = plan->device_bytes ? area + plan->begin + plan->inbox_bytes : NULL;
    const bool goes_on = plan->keeps_all && window->plan.keeps_all && device == window->device &&
                         plan->device_bytes == window->plan.device_bytes;
    window->plan = *plan;
    window->inbox = plan->inbox_bytes ? area + plan->begin : NULL;
    window->device = device;
    window->since = goes_on ? 0 : position;
    window->use.inbox_bytes = 0;
    if (goes_on) {
        /* A tile that was still on its way keeps its room, and is read again. */
        for (size_t i = 0; i < (size_t)window->store->tile_count + window->store->page_count; i++) {
            const uint64_t user = window->kept[i].first_user;
            const bool arrived = user == RF_KEPT_EARLIER || (user && user <= done.items);
            window->kept[i].first_user = arrived ? RF_KEPT_EARLIER : 0;
        }
    } else if (window->kept) {
        window->use = (rf_window_use){0};
        memset(window->kept, 0, rf_window_index_bytes(window->store));
    }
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

/* What the host must hold of a source, given the entry's room on the device. */
static uint32_t bytes_on_host(const rf_source *source, const rf_kept *entry) {
    return entry->device_at ? source->parts.host_bytes : rf_source_bytes(source);
}

/* Takes room for as much of the source as fits. */
static rf_kept admit(const rf_window *window, const rf_source *source, rf_window_use *use) {
    const rf_window_plan *plan = &window->plan;
    const uint32_t device_bytes = rf_padded_part_bytes(source->parts);
    rf_kept entry = {0};
    if (device_bytes && use->device_bytes + device_bytes <= plan->device_bytes) {
        entry.device_at = (uint32_t)(use->device_bytes / RF_PART_ALIGNMENT) + 1;
        use->device_bytes += device_bytes;
    }
    const uint32_t host_bytes = bytes_on_host(source, &entry),
                   page_bytes = source->is_page ? host_bytes : 0;
    if (host_bytes && use->host_bytes + host_bytes <= plan->host_bytes &&
        use->page_bytes + page_bytes <= plan->page_bytes) {
        entry.host_at = (uint32_t)use->host_bytes + 1;
        use->host_bytes += host_bytes;
        use->page_bytes += page_bytes;
    }
    return entry;
}

static bool has_room(const rf_kept *entry) {
    return entry->device_at || entry->host_at;
}

/* Sets the fetch's entry, and whether it is new. False if the source is still being read, or if the
 * tiles that it would overwrite are still in use. */
static bool find_entry(const rf_window *window, const rf_visit *visit, rf_progress done,
                       rf_window_use *use, const rf_source *source, rf_fetch *fetch) {
    const rf_kept *kept = entry_of(window, source);
    if (kept->first_user > window->since) {
        fetch->entry = *kept;
        return kept->first_user == RF_KEPT_EARLIER || kept->first_user <= done.items;
    }
    if (window->plan.keeps_all && has_room(kept))
        fetch->entry = *kept;
    else if (window->plan.keeps_all || (visit->later_passes && !source->is_neighbour))
        fetch->entry = admit(window, source, use);
    fetch->is_new = has_room(&fetch->entry);
    return !fetch->is_new || window->since <= done.items;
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

bool rf_window_find_room(const rf_window *window, const rf_visit *visit, rf_progress done,
                         rf_window_use *use, rf_source *source, rf_fetch *fetch) {
    const rf_window_plan *plan = &window->plan;
    if (source->is_slab) {
        *fetch = (rf_fetch){.read_bytes = rf_source_bytes(source)};
        return true;
    }
    /* A tile that is kept for good is read whole, since later levels will need the rest. */
    if (plan->keeps_all && !source->is_page)
        *source = rf_tile_source(window->store, source->id, RF_LEVELS - 1);

    *fetch = (rf_fetch){0};
    if (window->kept && !find_entry(window, visit, done, use, source, fetch))
        return false;

    const rf_kept *entry = &fetch->entry;
    const bool decoded_on_device = source->parts.device_bytes && plan->inbox_bytes;
    uint8_t *on_host = entry->host_at ? window->host + (entry->host_at - 1) : NULL;
    fetch->uploads = decoded_on_device && (fetch->is_new || !entry->device_at);
    if (fetch->is_new) {
        fetch->read_bytes = rf_source_bytes(source);
        fetch->kept_at = on_host;
        fetch->kept_bytes = bytes_on_host(source, entry);
    } else if (on_host) {
        source->bytes = on_host;
    } else {
        fetch->read_bytes = bytes_on_host(source, entry);
    }
    if (entry->device_at)
        source->on_device = window->device + (size_t)(entry->device_at - 1) * RF_PART_ALIGNMENT;
    else if (decoded_on_device)
        source->on_device = take_from_inbox(window, rf_padded_part_bytes(source->parts), done, use);
    return !decoded_on_device || source->on_device;
}

void rf_window_commit(rf_window *window, const rf_window_use *use, const rf_source *sources,
                      const rf_fetch *fetches, uint32_t count, uint64_t position) {
    window->use = *use;
    for (uint32_t i = 0; i < count; i++)
        if (fetches[i].is_new)
            *entry_of(window, &sources[i]) =
                (rf_kept){position + 1, fetches[i].entry.device_at, fetches[i].entry.host_at};
}
