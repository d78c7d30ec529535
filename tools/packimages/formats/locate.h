#ifndef PACKIMAGES_LOCATE_H
#define PACKIMAGES_LOCATE_H

#include "dataset.h"

/* Finds each frame's image in `folder`, or in --images if that is given, and sets the frame's
 * `path` and final `name`. If `folder` has none of them, they are looked for nearby. */
void locate_images(dataset *set, const char *folder);

/* Once the splits are known: a frame with no image becomes bad, or is left out if it may be. */
void report_missing_images(dataset *set);

/* For a listed mask or depth map that is not in `folder`: the file in the layout's folder of masks,
 * or in a shrunken copy of the listed folder. NULL if there is none. */
char *locate_moved_companion(const dataset *set, file_finder *finder, const char *folder,
                             const char *listed, companion_kind kind);

#endif
