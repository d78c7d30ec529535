#include "stream/patches/order.h"

#include "stream/split.h"

typedef unsigned __int128 uint128;

/* How far an epoch has come, from 0 to WHOLE_EPOCH. */
#define WHOLE_EPOCH ((uint64_t)1 << 32)

/* Every level reads the tiles again. So there are only three, as many as a stream of rays reads
 * from tiles. */
static const uint64_t level_begin[RF_PATCH_LEVELS + 1] = {0, WHOLE_EPOCH / 64, WHOLE_EPOCH / 8,
                                                          WHOLE_EPOCH};

static uint64_t level_length(uint32_t level) {
    return level_begin[level + 1] - level_begin[level];
}

double rf_patch_level_share(uint32_t level) {
    return (double)level_length(level) / (double)WHOLE_EPOCH;
}

static uint64_t pass_begin(const rf_order *order, uint32_t level, uint32_t pass) {
    return level_begin[level] + level_length(level) * pass / order->levels[level].passes;
}

static rf_range patches_of_rank(const rf_order *order) {
    return rf_split_range(0, order->selection->lineup.units.items, order->key.world_size,
                          order->key.rank);
}

/* How many of an epoch's patches fall on the first `places` places of the lineup. */
static uint64_t patches_before(const rf_patch_lineup *lineup, uint64_t start, uint64_t places) {
    return (uint64_t)(((uint128)places * lineup->units.items + start) / lineup->places);
}

/* The patches that the visit's tile gives the rank between two fractions of the epoch. */
static void find_runs(const rf_order *order, const rf_visit *visit, uint64_t from, uint64_t to,
                      rf_patch_run runs[RF_PLACE_KINDS]) {
    const rf_patch_lineup *lineup = &order->selection->lineup;
    const uint64_t *places = &lineup->places_before[(size_t)RF_PLACE_KINDS * visit->entry];
    const uint64_t key = rf_mix(rf_key_for(order, RF_KEY_LINEUP, 0), visit->epoch);
    const uint64_t start = key % lineup->places;
    const rf_range mine = patches_of_rank(order);
    uint64_t end = patches_before(lineup, start, places[0]);
    for (int kind = 0; kind < RF_PLACE_KINDS; kind++) {
        const uint64_t begin = end;
        end = patches_before(lineup, start, places[kind + 1]);
        const uint64_t first = RF_MIN(RF_MAX(begin, mine.begin), end);
        const uint64_t count = RF_MAX(RF_MIN(end, mine.begin + mine.count), first) - first;

        /* Each pass takes a whole number of pieces, by stochastic rounding. A piece is one patch,
         * or all of a tile's seam patches if those are taken together. */
        const bool gathered = kind == RF_SEAM_PLACES && rf_gathers_seam_patches(order->selection);
        const uint64_t pieces = gathered ? 1 : count;
        const uint64_t piece = gathered ? count : 1;
        const uint64_t random = rf_mix(rf_mix(key, visit->entry), kind) % WHOLE_EPOCH;
        const uint64_t earlier = (pieces * from + random) / WHOLE_EPOCH * piece;
        const uint64_t given = (pieces * to + random) / WHOLE_EPOCH * piece;
        runs[kind] = (rf_patch_run){.places = (uint32_t)(places[kind + 1] - places[kind]),
                                    .total = (uint32_t)(end - begin),
                                    .first = (uint32_t)(first - begin + earlier),
                                    .count = (uint32_t)(given - earlier)};
    }
}

void rf_patch_runs(const rf_order *order, const rf_visit *visit,
                   rf_patch_run runs[RF_PLACE_KINDS]) {
    find_runs(order, visit, pass_begin(order, visit->level, visit->pass),
              pass_begin(order, visit->level, visit->pass + 1), runs);
}

static void find_tile(const rf_order *order, uint32_t turn, rf_visit *visit) {
    const rf_level_share *share = &order->levels[visit->level];
    const uint64_t key = rf_mix(rf_key_for(order, RF_KEY_TURNS, visit->level), visit->epoch);
    visit->entry = share->first_entry + rf_shuffle_at(&share->turns, key, turn);
    visit->unit = order->selection->lineup.units.ids[visit->entry];
}

static void begin_window(const rf_order *order, rf_cursor *cursor) {
    const rf_level_share *share = &order->levels[cursor->visit.level];
    const rf_range turns =
        rf_split_range(0, share->turns.count, share->windows, cursor->visit.window);
    cursor->turn = cursor->first_turn = (uint32_t)turns.begin;
    cursor->end_turn = (uint32_t)(turns.begin + turns.count);
    cursor->visit.pass = 0;
}

static void next_window(const rf_order *order, rf_cursor *cursor) {
    rf_visit *visit = &cursor->visit;
    if (++visit->window == order->levels[visit->level].windows) {
        visit->window = 0;
        visit->level = (visit->level + 1) % RF_PATCH_LEVELS;
        visit->epoch += visit->level == 0;
    }
    begin_window(order, cursor);
}

static void begin_visit(const rf_order *order, rf_cursor *cursor) {
    rf_visit *visit = &cursor->visit;
    rf_patch_run runs[RF_PLACE_KINDS];
    find_tile(order, cursor->turn, visit);
    rf_patch_runs(order, visit, runs);
    visit->later_passes = order->levels[visit->level].passes - 1 - visit->pass;
    visit->skip = 0;
    visit->count = runs[RF_INNER_PLACES].count + runs[RF_SEAM_PLACES].count;
    visit->stays_in_tile = runs[RF_SEAM_PLACES].count == 0;
}

static void next_visit(const rf_order *order, rf_cursor *cursor) {
    if (++cursor->turn == cursor->end_turn) {
        cursor->turn = cursor->first_turn;
        if (++cursor->visit.pass == order->levels[cursor->visit.level].passes)
            next_window(order, cursor);
    }
    begin_visit(order, cursor);
}

/* The patches that the cursor's window gives in its first so many passes. */
static uint64_t patches_in_passes(const rf_order *order, const rf_cursor *cursor, uint32_t passes) {
    rf_visit probe = cursor->visit;
    const uint64_t from = level_begin[probe.level], to = pass_begin(order, probe.level, passes);
    uint64_t patches = 0;
    for (uint32_t turn = cursor->first_turn; turn < cursor->end_turn; turn++) {
        rf_patch_run runs[RF_PLACE_KINDS];
        find_tile(order, turn, &probe);
        find_runs(order, &probe, from, to, runs);
        patches += runs[RF_INNER_PLACES].count + runs[RF_SEAM_PLACES].count;
    }
    return patches;
}

static rf_cursor start_of_pass(const rf_order *order, uint64_t position) {
    rf_cursor cursor = {.position = position - position % order->share,
                        .visit.epoch = position / order->share};
    for (begin_window(order, &cursor);; next_window(order, &cursor)) {
        const uint64_t patches =
            patches_in_passes(order, &cursor, order->levels[cursor.visit.level].passes);
        if (position < cursor.position + patches)
            break;
        cursor.position += patches;
    }
    uint32_t low = 0, high = order->levels[cursor.visit.level].passes;
    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        if (cursor.position + patches_in_passes(order, &cursor, middle) <= position)
            low = middle;
        else
            high = middle;
    }
    cursor.position += patches_in_passes(order, &cursor, low);
    cursor.visit.pass = low;
    begin_visit(order, &cursor);
    return cursor;
}

/* The tiles that can have one of the rank's patches, whatever the epoch's random start. */
static rf_level_share share_in_lineup(const rf_order *order) {
    const rf_patch_lineup *lineup = &order->selection->lineup;
    const rf_range mine = patches_of_rank(order);
    const uint64_t *before = lineup->places_before, latest_start = lineup->places - 1;
    size_t first = 0, end = lineup->units.count;
    while (patches_before(lineup, latest_start, before[RF_PLACE_KINDS * (first + 1)]) <= mine.begin)
        first++;
    while (patches_before(lineup, 0, before[RF_PLACE_KINDS * (end - 1)]) >= mine.begin + mine.count)
        end--;
    const uint32_t count = (uint32_t)(end - first);
    return (rf_level_share){.first_entry = (uint32_t)first,
                            .turns = rf_shuffle_of(count),
                            .windows = rf_window_count(order->key.version, &lineup->units, count)};
}

/* As for rays, but a slice is never thinner than one patch. */
static uint32_t passes_for(const rf_order *order, uint32_t level) {
    const rf_patch_lineup *lineup = &order->selection->lineup;
    const uint64_t segment = order->share / order->segment_count;
    const uint64_t in_epoch = patches_before(lineup, lineup->places - 1, lineup->most_inner_places);
    const uint64_t in_level = rf_divide_up(in_epoch * level_length(level), WHOLE_EPOCH);
    const uint64_t to_mix_enough = rf_divide_up(in_level * RF_VISITS_PER_SEGMENT, segment);
    const uint64_t to_mix_all =
        (uint64_t)(((uint128)2 * order->segment_count * level_length(level) + WHOLE_EPOCH - 1) /
                   WHOLE_EPOCH);
    return (uint32_t)RF_MAX(RF_MIN(RF_MIN(to_mix_enough, to_mix_all), in_level), 1);
}

void rf_patch_order_init(rf_order *order, const rf_selection *selection, const rf_order_key *key) {
    static const rf_traversal traversal = {start_of_pass, next_visit};
    if (key->version == RF_FIRST_ORDER) {
        rf_ray_order_init(order, selection, key);
        return;
    }
    rf_order_init_segments(order, selection, key, &traversal);
    const rf_level_share share = share_in_lineup(order);
    for (uint32_t level = 0; level < RF_PATCH_LEVELS; level++) {
        order->levels[level] = share;
        order->levels[level].passes = passes_for(order, level);
    }
}
