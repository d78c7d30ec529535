#ifndef PACKIMAGES_SURPRISES_H
#define PACKIMAGES_SURPRISES_H

#include "dataset.h"

/* Warns, once for each kind, of what is allowed in a checked dataset but is often a mistake. */
void warn_of_surprises(dataset *set);

/* The same for what shows only once the frames are decoded. */
void warn_of_empty_companions(const dataset *set);

#endif
