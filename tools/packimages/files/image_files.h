/* Finds images by their names, before any is opened. */
#ifndef PACKIMAGES_IMAGE_FILES_H
#define PACKIMAGES_IMAGE_FILES_H

#include "finder.h"

/* The files of a folder that are named as images, in the order of list_files. */
listing list_images(const char *folder);

/* As finder_find, but `name` may lack an image's extension. */
char *find_image(file_finder *finder, const char *folder, const char *name);

/* The file of an image's name in a folder of masks: a.jpg.png, as in COLMAP, or else a with any
 * image's extension. */
char *find_companion(file_finder *finder, const char *folder, const char *image_name);

#endif
