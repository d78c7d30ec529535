/* Looks through the subfolders of one that holds no dataset itself. */
#ifndef PACKIMAGES_SEARCH_H
#define PACKIMAGES_SEARCH_H

#include "dataset.h"

/* The datasets that a path on the command line stands for: itself, the only one in its subfolders,
 * or MatrixCity's blocks. None after dataset_fail. */
listing find_datasets(dataset *set, const char *path);

/* Whether a folder or pose file is a block of MatrixCity. */
bool is_block(const char *path);

#endif
