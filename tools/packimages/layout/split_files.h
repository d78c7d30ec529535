/* Files that give the images of any format their splits by name. */
#ifndef PACKIMAGES_SPLIT_FILES_H
#define PACKIMAGES_SPLIT_FILES_H

#include "dataset.h"

/* Applies the file of --splits, or else the first that lies in the dataset's own folders, unless
 * the format has stated splits. A file that would give other splits is named in a warning. */
void apply_split_files(dataset *set);

#endif
