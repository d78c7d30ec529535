/* Makes one dataset of the parts that were read on their own. */
#ifndef PACKIMAGES_JOIN_H
#define PACKIMAGES_JOIN_H

#include "dataset.h"

/* Moves the frames, points and findings of `part` to `whole`. The part's label, if it has one,
 * becomes a folder in front of its names. */
void join_part(dataset *whole, dataset *part);

/* Rejects the frames of different parts that have taken one file from a folder of the options. */
void finish_joining(dataset *whole);

#endif
