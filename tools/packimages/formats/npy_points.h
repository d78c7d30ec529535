#ifndef PACKIMAGES_NPY_POINTS_H
#define PACKIMAGES_NPY_POINTS_H

#include "dataset.h"

/* Adds the rows of an N by 3 array to the dataset's points, less `center` and times `scale`. */
void npy_read_points(dataset *set, const char *path, const double center[3], double scale);

#endif
