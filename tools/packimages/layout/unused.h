/* Accounts for the files of a dataset that look useful, and that it does not use. */
#ifndef PACKIMAGES_UNUSED_H
#define PACKIMAGES_UNUSED_H

#include "dataset.h"

/* Warns of folders and files that are named like masks, depth, normals, labels, points, lenses or
 * splits and are not used, and gives the option that would use each. Those that the `earlier`
 * datasets of the store have accounted for are left out. */
void warn_of_unused_files(dataset *set, const dataset *earlier);

#endif
