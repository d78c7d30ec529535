#ifndef PACKIMAGES_CHECK_H
#define PACKIMAGES_CHECK_H

#include "dataset.h"

/* Completes each frame's camera from its image's header, without decoding, and applies
 * --test-every. Prints all problems found so far, and returns whether the pack can go ahead. */
bool check_dataset(dataset *set);

#endif
