#ifndef PACKIMAGES_LOCATE_H
#define PACKIMAGES_LOCATE_H

#include "dataset.h"

/* Finds each frame's image in `folder`, or in --images if that is given, and sets the frame's
 * `path` and final `name`. A frame with no image becomes bad, or is left out if it may be. */
void locate_images(dataset *set, const char *folder);

#endif
