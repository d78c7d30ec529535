/* Reads each dataset on the command line as a part, and joins the parts into one. */
#ifndef PACKIMAGES_PARTS_H
#define PACKIMAGES_PARTS_H

#include "dataset.h"

/* Afterwards each frame has the paths of all its files, and a name that no other part has. */
void read_datasets(dataset *set);

#endif
