#include "choice.h"

#include "store_access.h"

#include <math.h>
#include <string.h>

void count_splits(const rf_store *store, uint32_t counts[RF_SPLIT_ALL]) {
    memset(counts, 0, RF_SPLIT_ALL * sizeof *counts);
    const uint32_t image_count = store_info(store).image_count;
    for (uint32_t i = 0; i < image_count; i++)
        counts[store_image(store, i).split]++;
}

/* Shares the places among the splits by the highest averages method. */
static void share_places(const uint32_t *counts, uint32_t places, uint32_t *shares) {
    for (; places > 0; places--) {
        int neediest = 0;
        double greatest_need = 0;
        for (int split = 0; split < RF_SPLIT_ALL; split++) {
            const double need = counts[split] / fmax(shares[split], 1e-9);
            if (need > greatest_need) {
                greatest_need = need;
                neediest = split;
            }
        }
        shares[neediest]++;
    }
}

uint32_t choose_views(const rf_store *store, uint32_t most, uint32_t *indices) {
    const uint32_t image_count = store_info(store).image_count;
    uint32_t counts[RF_SPLIT_ALL];
    uint32_t shares[RF_SPLIT_ALL] = {0};
    count_splits(store, counts);
    share_places(counts, most < image_count ? most : image_count, shares);

    uint64_t seen[RF_SPLIT_ALL] = {0};
    uint32_t chosen = 0;
    for (uint32_t i = 0; i < image_count; i++) {
        const rf_split split = store_image(store, i).split;
        if (seen[split]++ * shares[split] % counts[split] < shares[split])
            indices[chosen++] = i;
    }
    return chosen;
}
