/* The order of a rank's patches in version 2, which gives every place the same chance.
 *
 * The places of all tiles stand in one line, and an epoch's patches are spaced equally along it
 * from a random start (systematic sampling). So a tile's count is rounded anew in each epoch, while
 * the total stays the same. Each rank has a range of those patches.
 *
 * Levels, windows and passes follow each other as they do for rays. Each pass takes a slice of a
 * tile's inner patches. One pass of the epoch, chosen at random, also takes all its seam patches,
 * so that the neighbouring tiles are read only once. */
#ifndef RF_STREAM_PATCHES_ORDER_H
#define RF_STREAM_PATCHES_ORDER_H

#include "stream/rays/order.h"

#define RF_PATCH_LEVELS 3

/* As rf_ray_order_init, for either version. */
void rf_patch_order_init(rf_order *order, const rf_selection *selection, const rf_order_key *key);

/* The fraction of an epoch that a level has. */
double rf_patch_level_share(uint32_t level);

/* Whether one visit takes all of a tile's seam patches. In a capture so small that it stays in
 * memory, they are sliced like the rest. */
RF_SHARED bool rf_gathers_seam_patches(const rf_selection *selection) {
    return selection->lineup.units.count > RF_VISITS_PER_SEGMENT / 2;
}

/* In one epoch, `total` patches lie among a tile's places of one kind. A visit takes a run of them.
 */
typedef struct rf_patch_run {
    uint32_t places, total, first, count;
} rf_patch_run;

/* The runs of the whole visit, regardless of its `skip` and `count`. */
void rf_patch_runs(const rf_order *order, const rf_visit *visit, rf_patch_run runs[RF_PLACE_KINDS]);

#endif
