#ifndef PACKIMAGES_CHECK_H
#define PACKIMAGES_CHECK_H

#include "dataset.h"

/* Applies the options to each frame and checks its files' headers, without decoding. Its `image`
 * then describes what the store will hold. Prints all problems found so far, and returns whether
 * the pack can go ahead. */
bool check_dataset(dataset *set);

#endif
