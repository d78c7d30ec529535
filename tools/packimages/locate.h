#ifndef PACKIMAGES_LOCATE_H
#define PACKIMAGES_LOCATE_H

#include "dataset.h"
#include "paths.h"

/* The files of a folder that are named as images, in the order of list_files. */
listing list_images(const char *folder);

/* As finder_find, but `name` may lack an image's extension. */
char *find_image(file_finder *finder, const char *folder, const char *name);

/* The file of an image's name in a folder of masks: a.jpg.png, as in COLMAP, or else a with any
 * image's extension. */
char *find_companion(file_finder *finder, const char *folder, const char *image_name);

/* Finds each frame's image in `folder`, or in --images if that is given, and sets the frame's
 * `path` and final `name`. A frame with no image becomes bad, or is left out if it may be. */
void locate_images(dataset *set, const char *folder);

#endif
