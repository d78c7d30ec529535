/* Numbers that are valid, but can hardly be what the user meant. */
#ifndef PACKIMAGES_NUMBERS_H
#define PACKIMAGES_NUMBERS_H

#include "dataset.h"

/* Warns once for each kind in a checked dataset, and drops a default depth range that the cameras
 * contradict. */
void check_numbers(dataset *set);

#endif
