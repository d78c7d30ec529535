/* Judges samples by looking up every step in double precision. Shares no code with the library. */
#ifndef TESTS_BRUTE_FORCE_H
#define TESTS_BRUTE_FORCE_H

#include "marching.h"

/* The samples must be those that the header defines, with no jitter. A midpoint within rounding of
 * a cell's face may go either way; the number that went the other way is returned. */
size_t assert_true_samples(const test_grid *grid, const host_rays *rays,
                           const rf_march_options *options, const sample_list *found);

#endif
