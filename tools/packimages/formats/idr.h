/* The matrices of an IDR or NeuS .npz file, and the cameras that they stand for. */
#ifndef PACKIMAGES_IDR_H
#define PACKIMAGES_IDR_H

#include "dataset.h"

#include <zip.h>

/* A 4x4 matrix whose last row is 0 0 0 1, or does not matter. */
typedef struct idr_matrix {
    double rows[3][4];
} idr_matrix;

/* Reads the array `<prefix><number>`, or rejects the frame. */
bool idr_read_matrix(zip_t *archive, const char *prefix, int64_t number, frame *view,
                     idr_matrix *matrix);

/* Sets the frame's pose and calibration from projection times sphere_to_world, or rejects it. */
bool idr_set_camera(frame *view, const idr_matrix *projection, const idr_matrix *sphere_to_world);

#endif
