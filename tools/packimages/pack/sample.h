/* The few frames that --dry-run compresses, and what they tell of the others. */
#ifndef PACKIMAGES_SAMPLE_H
#define PACKIMAGES_SAMPLE_H

#include "dataset.h"

/* A flag for each frame, to be freed. */
bool *choose_sample(const dataset *set);

/* Once the chosen frames are compressed, gives every other good frame the `codec`, `why_not_kept`
 * and `stored_bytes` that are to be expected. */
void extrapolate_sample(dataset *set, const bool *chosen);

#endif
