/* Accounts for a dataset's files: where those that it uses lie, and which others look useful. */
#ifndef PACKIMAGES_UNUSED_H
#define PACKIMAGES_UNUSED_H

#include "dataset.h"

/* Records the folders of the frames' images and companions, for the summary. */
void record_frame_origins(dataset *set);

/* Warns of folders and files that are named like masks, depth, normals, labels, points, lenses or
 * splits and are not used, and gives the option that would use each. */
void warn_of_unused_files(dataset *set);

#endif
