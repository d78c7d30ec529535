#include "stream/order.h"

#include "stream/split.h"

uint64_t rf_share_of(const rf_selection *selection, uint32_t rank, uint32_t world_size) {
    return rf_split_range(0, selection->epoch_length, world_size, rank).count;
}

void rf_order_init(rf_order *order, const rf_selection *selection, const rf_order_key *key) {
    *order = (rf_order){.selection = selection,
                        .key = *key,
                        .group = rf_group_of(selection),
                        .share = rf_share_of(selection, key->rank, key->world_size)};
}

uint64_t rf_key_for(const rf_order *order, rf_key_purpose purpose, uint32_t level) {
    return rf_mix(rf_mix(rf_mix(0, order->key.seed), purpose), level);
}
