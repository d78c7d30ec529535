/* Finds images by their names, before any is opened. */
#ifndef PACKIMAGES_IMAGE_FILES_H
#define PACKIMAGES_IMAGE_FILES_H

#include "finder.h"

/* The files of a folder that are named as images, in the order of list_files. */
listing list_images(const char *folder);

/* As finder_find, but `name` may lack an image's extension. */
char *find_image(file_finder *finder, const char *folder, const char *name);

/* The image or array that has this name once its extension is taken off. Depth is often saved both
 * as an array and as a picture to look at, and `arrays_first` then takes the array. */
char *find_by_stem(file_finder *finder, const char *folder, const char *stem, bool arrays_first);

/* With the mark "mask", the file of a.jpg is a.jpg.mask, a.mask or a_mask, and an extension. */
char *find_marked(file_finder *finder, const char *folder, const char *image_name,
                  const char *mark);

/* Whether the extension is that of an image or an array. */
bool is_image_name(const char *name);

/* As find_folder, or else the largest of the shrunken copies NAME_2, NAME_4 and so on. */
char *find_image_folder(file_finder *finder, const char *parent, const char *name);

/* The length of a folder's path without the _4 that ends the name of such a copy. */
int length_without_factor(const char *folder);

#endif
