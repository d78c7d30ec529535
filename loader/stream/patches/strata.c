#include "stream/patches/strata.h"

#include "stream/patches/order.h"

typedef struct numbered_places {
    uint32_t count;
    const uint16_t *listed; /* NULL if they fill this rectangle: */
    uint32_t width, height, band_height;
} numbered_places;

static numbered_places number_places(const rf_fit_table *table, rf_place_kind kind, uint32_t size,
                                     uint16_t *list) {
    const uint32_t *inner = table->inner, *extent = kind == RF_SEAM_PLACES ? table->corners : inner;
    if (kind == RF_INNER_PLACES && table->all_fit)
        return (numbered_places){inner[0] * inner[1], NULL, inner[0], inner[1], size};
    uint32_t count = 0;
    for (uint32_t top = 0; top < extent[1]; top += size) {
        const uint32_t bottom = RF_MIN(top + size, extent[1]);
        for (uint32_t x = 0; x < extent[0]; x++) {
            const bool skips_inner = kind == RF_SEAM_PLACES && x < inner[0];
            for (uint32_t y = skips_inner ? RF_MAX(top, inner[1]) : top; y < bottom; y++)
                if (rf_patch_fits(table, x, y))
                    list[count++] = rf_corner_at(x, y);
        }
    }
    return (numbered_places){.count = count, .listed = list};
}

static uint16_t corner_of(const numbered_places *places, uint32_t number) {
    if (places->listed)
        return places->listed[number];
    const uint32_t in_band = places->width * places->band_height, rest = number % in_band;
    const uint32_t top = number / in_band * places->band_height;
    const uint32_t height = RF_MIN(places->band_height, places->height - top);
    return rf_corner_at(rest / height, top + rest % height);
}

/* Patches that follow each other take strata that lie far apart, so any run of them covers the tile
 * evenly. */
static void place_run(const numbered_places *places, rf_patch_run run, uint64_t key,
                      uint16_t *corners) {
    const uint64_t start = key % run.places, step = rf_scattering_step(run.total);
    for (uint32_t i = 0; i < run.count; i++) {
        const uint64_t stratum = (run.first + i) * step % run.total;
        const uint64_t begin = stratum * run.places / run.total;
        const uint64_t length = (stratum + 1) * run.places / run.total - begin;
        const uint64_t number = start + begin + (length * (rf_mix(key, stratum) >> 32) >> 32);
        corners[i] = corner_of(places, (uint32_t)(number % run.places));
    }
}

bool rf_place_in_strata(const rf_order *order, const rf_visit *visit, const rf_fit_table *table,
                        uint16_t *scratch, uint16_t *corners) {
    const uint64_t key =
        rf_mix(rf_mix(rf_key_for(order, RF_KEY_PATCH, 0), visit->unit), visit->epoch);
    rf_patch_run runs[RF_PLACE_KINDS];
    rf_patch_runs(order, visit, runs);
    uint32_t skip = visit->skip, wanted = visit->count;
    for (rf_place_kind kind = RF_INNER_PLACES; kind < RF_PLACE_KINDS; kind++) {
        rf_patch_run run = runs[kind];
        const uint32_t skipped = RF_MIN(skip, run.count);
        run.first += skipped;
        run.count = RF_MIN(run.count - skipped, wanted);
        skip -= skipped;
        wanted -= run.count;
        if (run.count == 0)
            continue;
        const numbered_places places =
            number_places(table, kind, order->selection->patch_size, scratch);
        if (places.count != run.places || places.count == 0)
            return false;
        place_run(&places, run, rf_mix(key, kind), corners);
        corners += run.count;
    }
    return true;
}
