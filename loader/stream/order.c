#include "stream/order.h"

#include "stream/split.h"

static bool follows_patch_lineup(const rf_selection *selection, uint32_t version) {
    return selection->patch_size > 1 && version != RF_FIRST_ORDER;
}

const rf_level_units *rf_units_of(const rf_selection *selection, uint32_t version, uint32_t level) {
    return follows_patch_lineup(selection, version) ? &selection->lineup.units
                                                    : &selection->levels[level];
}

uint64_t rf_epoch_length(const rf_selection *selection, uint32_t version) {
    return follows_patch_lineup(selection, version) ? selection->lineup.units.items
                                                    : selection->epoch_length;
}

uint64_t rf_share_of(const rf_selection *selection, uint32_t version, uint32_t rank,
                     uint32_t world_size) {
    return rf_split_range(0, rf_epoch_length(selection, version), world_size, rank).count;
}

void rf_order_init(rf_order *order, const rf_selection *selection, const rf_order_key *key) {
    *order =
        (rf_order){.selection = selection,
                   .key = *key,
                   .group = rf_group_of(selection),
                   .share = rf_share_of(selection, key->version, key->rank, key->world_size),
                   .round_robin = selection->shuffles_views && key->version != RF_FIRST_ORDER &&
                                  key->world_size <= selection->epoch_length};
}

/* A rank takes `items` items in `epochs` epochs. */
typedef struct pace {
    uint64_t items, epochs;
} pace;

static pace pace_of(const rf_order *order) {
    return order->round_robin ? (pace){order->selection->epoch_length, order->key.world_size}
                              : (pace){RF_MAX(order->share, 1), 1};
}

uint64_t rf_epoch_at(const rf_order *order, uint64_t position) {
    const pace ours = pace_of(order);
    const unsigned __int128 turn = (unsigned __int128)(position / order->group) * ours.epochs +
                                   (order->round_robin ? order->key.rank : 0);
    return (uint64_t)(turn / ours.items);
}

uint64_t rf_matching_position(const rf_order *order, const rf_order *other, uint64_t position) {
    const pace ours = pace_of(order), theirs = pace_of(other);
    const unsigned __int128 items = (unsigned __int128)(position / order->group) * theirs.epochs *
                                    ours.items / theirs.items / ours.epochs;
    return (uint64_t)RF_MIN(items * order->group, RF_MAX_POSITION);
}

uint64_t rf_key_for(const rf_order *order, rf_key_purpose purpose, uint32_t level) {
    return rf_mix(rf_mix(rf_mix(0, order->key.seed), purpose), level);
}
