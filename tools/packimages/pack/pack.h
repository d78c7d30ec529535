#ifndef PACKIMAGES_PACK_H
#define PACKIMAGES_PACK_H

#include "dataset.h"

/* Writes the good frames of a checked dataset to the store, and prints the summary, which gives the
 * time since `started`. */
bool pack_dataset(dataset *set, double started);

#endif
