#ifndef PACKIMAGES_ESTIMATE_H
#define PACKIMAGES_ESTIMATE_H

#include "dataset.h"

/* For --dry-run: compresses a few frames of a checked dataset, and prints what all would take.
 * Returns whether they can be packed and fit on the disk. */
bool estimate_dataset(dataset *set);

#endif
