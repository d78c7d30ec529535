#ifndef PACKIMAGES_PACK_H
#define PACKIMAGES_PACK_H

#include "dataset.h"

/* Decodes the good frames of a checked dataset into the store. Prints what goes wrong. */
bool pack_dataset(dataset *set);

#endif
