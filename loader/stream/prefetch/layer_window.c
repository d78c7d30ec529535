#include "stream/prefetch/layer_window.h"

#include "base/error.h"
#include "base/host.h"

rf_status rf_layer_window_open(rf_layer_window *window, const rf_order *order, uint64_t bytes) {
    if (bytes == 0)
        return RF_OK;
    window->order = order;
    window->bytes = bytes;
    window->item_bytes = rf_chosen_pixel_bytes(&order->selection->layers);
    window->capacity = rf_layer_window_capacity(bytes, window->item_bytes);
    window->samples = rf_aligned_alloc(bytes);
    return window->samples ? RF_OK : RF_OUT_OF_MEMORY("the window of layers");
}

void rf_layer_window_close(rf_layer_window *window) {
    rf_aligned_free(window->samples, window->bytes);
}

static uint64_t first_offset(const rf_visit *visit) {
    return visit->window_begin + visit->earlier;
}

static uint64_t end_offset(const rf_visit *visit) {
    return first_offset(visit) + (visit->end - visit->begin);
}

static uint8_t *samples_of_tile(const rf_layer_window *window, const rf_visit *visit) {
    return window->samples + first_offset(visit) % window->capacity * window->item_bytes;
}

static bool keeps(const rf_layer_window *window, const rf_visit *visit) {
    return window->samples && rf_revisits_tiles_in(window->order, visit->level) &&
           end_offset(visit) - visit->window_begin <= window->capacity;
}

static bool is_due(const rf_layer_window *window) {
    return window->next.visit.window_begin <= window->feed_end;
}

/* Moves on to the next tile to keep, but stops once it is more than a window ahead of the feed. */
static void skip_unkept(rf_layer_window *window) {
    const rf_visit *next = &window->next.visit;
    while (is_due(window)) {
        if (!keeps(window, next))
            rf_cursor_next_window(window->order, &window->next);
        else if (next->begin == next->end)
            rf_cursor_next_unit(window->order, &window->next);
        else
            break;
    }
}

void rf_layer_window_restart(rf_layer_window *window, uint64_t position) {
    if (!window->samples)
        return;
    window->next = rf_cursor_at_window(window->order, position);
    window->released = window->feed_begin = window->next.visit.window_begin;
    window->feed_end = window->next.visit.window_end;
    window->first_owed = UINT64_MAX;
    skip_unkept(window);
}

static uint64_t released_by(const rf_layer_window *window, uint64_t done) {
    return done >= window->feed_begin ? window->feed_begin : window->released;
}

void rf_layer_window_enter(rf_layer_window *window, const rf_visit *visit, uint64_t done) {
    if (!window->samples || visit->window_begin == window->feed_begin)
        return;
    window->released = released_by(window, done);
    window->feed_begin = visit->window_begin;
    window->feed_end = visit->window_end;
    skip_unkept(window);
}

uint64_t rf_layer_window_next_offset(const rf_layer_window *window) {
    return first_offset(&window->next.visit);
}

bool rf_layer_window_find(const rf_layer_window *window, const rf_visit *visit, uint8_t **kept) {
    *kept = NULL;
    if (!keeps(window, visit))
        return true;
    *kept = samples_of_tile(window, visit) +
            (size_t)rf_picked_before(window->order, visit) * window->item_bytes;
    return end_offset(visit) <= RF_MIN(rf_layer_window_next_offset(window), window->first_owed);
}

/* A released tile may still be being written, and must keep its memory until then: after a seek
 * into a window's last pass, the feed does not wait for the tiles that it has skipped. */
bool rf_layer_window_has_work(const rf_layer_window *window, uint64_t done) {
    return window->samples && is_due(window) &&
           end_offset(&window->next.visit) <=
               RF_MIN(released_by(window, done), window->first_owed) + window->capacity;
}

uint8_t *rf_layer_window_claim(rf_layer_window *window) {
    uint8_t *samples = samples_of_tile(window, &window->next.visit);
    rf_cursor_next_unit(window->order, &window->next);
    skip_unkept(window);
    return samples;
}
