/* Files that give the images of any format their splits by name. */
#ifndef PACKIMAGES_SPLIT_FILES_H
#define PACKIMAGES_SPLIT_FILES_H

#include "dataset.h"

/* Applies the file of --splits. Without it, and unless the format has stated splits, it applies the
 * first file in the dataset's own folders, or else their names. A file that would give other splits
 * is named in a warning. */
void choose_splits(dataset *set);

/* With several datasets, applies a --splits file that they share. It lists the images by their
 * names in the joined store. */
void apply_shared_split_file(dataset *whole);

#endif
