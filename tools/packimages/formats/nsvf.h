/* NSVF's text files, each a few rows of numbers. A problem rejects `view`, or if that is NULL goes
 * to dataset_fail. */
#ifndef PACKIMAGES_NSVF_H
#define PACKIMAGES_NSVF_H

#include "dataset.h"

/* Sets what the file states, and leaves the rest of `stated` as it is. */
bool nsvf_read_intrinsics(dataset *set, frame *view, const char *path, calibration *stated);

void nsvf_read_pose(dataset *set, frame *view, const char *path, bool world_to_camera);

/* Reads bbox.txt, near_and_far.txt and background_color.txt, once the frames have their poses. */
void nsvf_read_scene(dataset *set, const char *root);

#endif
