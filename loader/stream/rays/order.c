#include "stream/rays/order.h"

#include "stream/split.h"

/* The first segment is cut at a quarter, a sixteenth and so on, for a quick first batch. Each level
 * is three times the size of all before it, so such pieces still reach about every tile. */
#define RAMP_FACTOR 4
#define SHORTEST_RAMP 125000

static uint32_t unit_in_lineup(const rf_order *order, uint32_t level, uint32_t entry) {
    const uint64_t key = rf_key_for(order, RF_KEY_LINEUP, level);
    const uint32_t index = rf_shuffle_at(&order->levels[level].lineup, key, entry);
    return order->selection->levels[level].ids[index];
}

static uint32_t items_in_lineup(const rf_order *order, uint32_t level, uint32_t entry) {
    return rf_unit_items(order->selection, level, unit_in_lineup(order, level, entry));
}

/* Walks in from both ends, so that a single rank has nothing to scan. */
static void find_share_in_lineup(rf_order *order, uint32_t level, rf_range mine) {
    const rf_level_units *units = &order->selection->levels[level];
    rf_level_share *share = &order->levels[level];
    share->lineup = rf_shuffle_of(units->count);

    uint32_t first = 0, last = units->count - 1;
    uint64_t before = mine.begin, after = units->items - mine.begin - mine.count;
    for (uint32_t items; (items = items_in_lineup(order, level, first)) <= before; first++)
        before -= items;
    for (uint32_t items; (items = items_in_lineup(order, level, last)) <= after; last--)
        after -= items;
    share->first_entry = first;
    share->turns = rf_shuffle_of(last - first + 1);
    share->first_begin = (uint32_t)before;
    share->last_end = items_in_lineup(order, level, last) - (uint32_t)after;
}

/* Enough for a segment to hold 1,024 visits, or two whole passes and thus every tile. */
static uint32_t passes_for(const rf_order *order, uint32_t level) {
    if (order->resident)
        return 1;
    const uint64_t segment = order->share / order->segment_count;
    const uint64_t largest_visit = RF_MAX(segment / RF_VISITS_PER_SEGMENT, 1);
    return (uint32_t)RF_MIN(
        rf_divide_up(order->selection->levels[level].largest_tile, largest_visit),
        rf_divide_up(2 * order->levels[level].items, segment));
}

/* A window has at least as many tiles as a segment has visits, and less than twice that. A page
 * mixes many tiles by itself, and is cheap to read again. */
uint32_t rf_window_count(uint32_t order_version, const rf_level_units *units,
                         uint32_t filled_count) {
    if (order_version == RF_FIRST_ORDER || units->paged)
        return 1;
    return RF_MAX(filled_count / RF_VISITS_PER_SEGMENT, 1);
}

/* Only tiles that give something count, or a capture that is mostly masked would mix too few. */
static void cut_into_windows(rf_order *order, uint32_t level) {
    const rf_level_units *units = &order->selection->levels[level];
    rf_level_share *share = &order->levels[level];
    share->windows = 1;
    if (share->passes == 1 || rf_window_count(order->key.version, units, share->turns.count) == 1)
        return;
    share->filled_count = share->turns.count;
    for (uint32_t i = 0; units->filled_count < units->count && i < share->turns.count; i++)
        share->filled_count -= items_in_lineup(order, level, share->first_entry + i) == 0;
    share->windows = rf_window_count(order->key.version, units, share->filled_count);
}

/* Patches are placed anew in each epoch, so they never stay resident. */
bool rf_stays_resident(const rf_selection *selection, const rf_order_key *key) {
    return selection->patch_size == 1 &&
           rf_share_of(selection, key->version, key->rank, key->world_size) <=
               2 * (uint64_t)key->segment_items;
}

uint32_t rf_ring_items_for(const rf_selection *selection, const rf_order_key *key) {
    return rf_stays_resident(selection, key)
               ? (uint32_t)rf_share_of(selection, key->version, key->rank, key->world_size)
               : 2 * key->segment_items;
}

void rf_order_init_segments(rf_order *order, const rf_selection *selection, const rf_order_key *key,
                            const rf_traversal *traversal) {
    rf_order_init(order, selection, key);
    order->traversal = traversal;
    order->resident = rf_stays_resident(selection, key);
    order->segment_count = order->resident ? 1 : rf_divide_up(order->share, key->segment_items);
    order->ring_items = rf_ring_items_for(selection, key);
}

static void share_levels(rf_order *order) {
    const rf_selection *selection = order->selection;
    const rf_order_key *key = &order->key;
    uint64_t earlier = 0;
    for (uint32_t level = 0; level < RF_LEVELS; earlier += selection->levels[level++].items) {
        const rf_range mine =
            rf_split_range(earlier, selection->levels[level].items, key->world_size, key->rank);
        if (mine.count == 0)
            continue;
        order->levels[level].items = mine.count;
        order->levels[level].passes = passes_for(order, level);
        find_share_in_lineup(order, level, mine);
        cut_into_windows(order, level);
    }
}

rf_segment rf_segment_at(const rf_order *order, uint64_t position) {
    const uint64_t offset = position % order->share, epoch_begin = position - offset;
    const uint64_t index = rf_split_holding(order->share, order->segment_count, offset);
    rf_segment segment = {epoch_begin + rf_split_begin(order->share, order->segment_count, index),
                          epoch_begin +
                              rf_split_begin(order->share, order->segment_count, index + 1)};
    while (segment.begin == 0 && segment.end / RAMP_FACTOR * order->group >= SHORTEST_RAMP) {
        if (position < segment.end / RAMP_FACTOR)
            segment.end /= RAMP_FACTOR;
        else
            segment.begin = segment.end / RAMP_FACTOR;
    }
    return segment;
}

/* Sets the visit's unit, and the rank's range of it, from its epoch and level and a turn. */
static void find_unit(const rf_order *order, uint32_t turn, rf_visit *visit) {
    const rf_level_share *share = &order->levels[visit->level];
    const uint64_t key = rf_mix(rf_key_for(order, RF_KEY_TURNS, visit->level), visit->epoch);
    const uint32_t entry = rf_shuffle_at(&share->turns, key, turn);
    visit->unit = unit_in_lineup(order, visit->level, share->first_entry + entry);
    visit->begin = entry == 0 ? share->first_begin : 0;
    visit->end = entry + 1 == share->turns.count
                     ? share->last_end
                     : rf_unit_items(order->selection, visit->level, visit->unit);
}

/* Moves to the first turn of the visit's window, which follows the cursor's, and returns how many
 * items the window has. */
static uint64_t begin_window(const rf_order *order, rf_cursor *cursor) {
    rf_visit probe = cursor->visit;
    const rf_level_share *share = &order->levels[probe.level];
    cursor->turn = cursor->first_turn = probe.window ? cursor->end_turn : 0;
    if (share->windows == 1) {
        cursor->end_turn = share->turns.count;
        return share->items;
    }
    uint64_t items = 0;
    uint64_t wanted = rf_split_range(0, share->filled_count, share->windows, probe.window).count;
    for (cursor->end_turn = cursor->first_turn; wanted > 0; wanted -= probe.end > probe.begin) {
        find_unit(order, cursor->end_turn++, &probe);
        items += probe.end - probe.begin;
    }
    return items;
}

/* Fills in the rest of the visit from its epoch, level, pass and `earlier`, and the cursor's turn.
 */
static void begin_visit(const rf_order *order, rf_cursor *cursor) {
    rf_visit *visit = &cursor->visit;
    const uint32_t passes = order->levels[visit->level].passes;
    find_unit(order, cursor->turn, visit);
    visit->later_passes = passes - 1 - visit->pass;
    visit->skip = 0;
    visit->count =
        (uint32_t)rf_split_range(visit->earlier, visit->end - visit->begin, passes, visit->pass)
            .count;
}

static void next_window(const rf_order *order, rf_cursor *cursor) {
    rf_visit *visit = &cursor->visit;
    visit->earlier = 0;
    visit->pass = 0;
    visit->window++;
    /* A level of which the rank has nothing has no windows. */
    while (visit->window == order->levels[visit->level].windows) {
        visit->window = 0;
        visit->level = (visit->level + 1) % RF_LEVELS;
        visit->epoch += visit->level == 0;
    }
    visit->window_begin = visit->window_end;
    visit->window_end += begin_window(order, cursor);
}

static void next_visit(const rf_order *order, rf_cursor *cursor) {
    rf_visit *visit = &cursor->visit;
    visit->earlier += visit->end - visit->begin;
    if (++cursor->turn == cursor->end_turn) {
        cursor->turn = cursor->first_turn;
        visit->earlier = 0;
        if (++visit->pass == order->levels[visit->level].passes)
            next_window(order, cursor);
    }
    begin_visit(order, cursor);
}

void rf_cursor_advance(const rf_order *order, rf_cursor *cursor, uint64_t items) {
    cursor->position += items;
    while (items >= cursor->visit.count) {
        items -= cursor->visit.count;
        order->traversal->next_visit(order, cursor);
    }
    cursor->visit.skip += (uint32_t)items;
    cursor->visit.count -= (uint32_t)items;
}

static rf_cursor start_of_pass(const rf_order *order, uint64_t position) {
    rf_cursor cursor = {.visit.epoch = position / order->share};
    uint64_t offset = position % order->share;
    const rf_level_share *share = order->levels;
    for (; offset >= share->items; share++, cursor.visit.level++)
        offset -= share->items;
    uint64_t items;
    for (; offset >= (items = begin_window(order, &cursor)); cursor.visit.window++)
        offset -= items;
    cursor.visit.window_begin = position - offset;
    cursor.visit.window_end = cursor.visit.window_begin + items;
    cursor.visit.pass = (uint32_t)rf_split_holding(items, share->passes, offset);
    offset -= rf_split_begin(items, share->passes, cursor.visit.pass);

    cursor.position = position - offset;
    begin_visit(order, &cursor);
    return cursor;
}

rf_cursor rf_cursor_at(const rf_order *order, uint64_t position) {
    rf_cursor cursor = order->traversal->start_of_pass(order, position);
    rf_cursor_advance(order, &cursor, position - cursor.position);
    return cursor;
}

rf_cursor rf_cursor_at_window(const rf_order *order, uint64_t position) {
    return start_of_pass(order, start_of_pass(order, position).visit.window_begin);
}

void rf_cursor_next_window(const rf_order *order, rf_cursor *cursor) {
    next_window(order, cursor);
    begin_visit(order, cursor);
}

void rf_cursor_next_unit(const rf_order *order, rf_cursor *cursor) {
    if (cursor->turn + 1 == cursor->end_turn)
        rf_cursor_next_window(order, cursor);
    else
        next_visit(order, cursor);
}

void rf_ray_order_init(rf_order *order, const rf_selection *selection, const rf_order_key *key) {
    static const rf_traversal traversal = {start_of_pass, next_visit};
    rf_order_init_segments(order, selection, key, &traversal);
    share_levels(order);
}

/* The step is near `count` divided by the golden ratio, as in Fibonacci hashing. */
uint32_t rf_scattering_step(uint32_t count) {
    uint32_t step = (uint32_t)((uint64_t)count * 0x9e3779b9U >> 32);
    while (rf_common_divisor(count, step) != 1)
        step++;
    return step;
}

/* A range of a tile's items, in the scattered order in which passes and ranks take them. */
static rf_pick scattered_pick(const rf_order *order, const rf_visit *visit, uint32_t tile,
                              bool has_whole_tile, rf_range picked) {
    const uint32_t items = rf_tile_items(order->selection, visit->level, tile);
    /* Ranks that share a tile must agree on its order in every epoch. */
    const uint64_t key = rf_mix(rf_key_for(order, RF_KEY_TILE, visit->level), tile);
    const uint64_t start = rf_mix(key, has_whole_tile ? visit->epoch : 0) % items;
    const uint32_t step = rf_scattering_step(items);
    return (rf_pick){(uint32_t)((start + picked.begin * step) % items), step, items,
                     (uint32_t)picked.count};
}

rf_pick rf_visit_take(const rf_order *order, rf_visit *visit, uint32_t tile) {
    const uint32_t items = rf_tile_items(order->selection, visit->level, tile);
    const uint32_t passes = order->levels[visit->level].passes;
    const uint32_t begin = RF_MIN(visit->begin, items), end = RF_MIN(visit->end, items);
    const rf_range slice = rf_split_range(visit->earlier, end - begin, passes, visit->pass);
    const uint32_t skip = (uint32_t)RF_MIN(visit->skip, slice.count);
    const uint32_t count = (uint32_t)RF_MIN(visit->count, slice.count - skip);
    visit->begin -= begin;
    visit->end -= end;
    visit->earlier += end - begin;
    visit->skip -= skip;
    visit->count -= count;

    const bool whole = end - begin == items;
    if (count == 0 || (whole && passes == 1))
        return (rf_pick){skip, 1, items, count};
    return scattered_pick(order, visit, tile, whole, (rf_range){begin + slice.begin + skip, count});
}

rf_pick rf_pick_of_all_passes(const rf_order *order, const rf_visit *visit) {
    const uint32_t count = visit->end - visit->begin;
    const bool whole = count == rf_tile_items(order->selection, visit->level, visit->unit);
    return scattered_pick(order, visit, visit->unit, whole, (rf_range){visit->begin, count});
}

uint32_t rf_picked_before(const rf_order *order, const rf_visit *visit) {
    const rf_range slice = rf_split_range(visit->earlier, visit->end - visit->begin,
                                          order->levels[visit->level].passes, visit->pass);
    return (uint32_t)slice.begin + visit->skip;
}
