#ifndef PACKIMAGES_PLY_H
#define PACKIMAGES_PLY_H

#include "dataset.h"

/* Adds the vertices of an ASCII or binary PLY file to the dataset's points, times `scale`. */
void ply_read_points(dataset *set, const char *path, double scale);

#endif
