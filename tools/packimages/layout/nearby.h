/* Finds the folder of the images where it is not the one that the poses imply. */
#ifndef PACKIMAGES_NEARBY_H
#define PACKIMAGES_NEARBY_H

#include "dataset.h"

/* A frame's image is in `folder`, under the frame's name without its first `cut` bytes. */
typedef struct image_place {
    char *folder;
    size_t cut;
    char *remedy; /* without a folder, what the user could do "with --images"; or NULL */
} image_place;

/* The length of the leading folders that all names share, with the last slash. */
size_t shared_folder_length(const dataset *set);

/* How much of each name a folder stands for: the leading folders that all names share, or some of
 * them. The first image that is found decides for all, so that they come from one folder. */
size_t choose_cut(const dataset *set, file_finder *finder, const char *folder);

/* The only folder in or beside the dataset that has its images, given that `expected` has none.
 * The caller frees the folder and the remedy. */
image_place find_images_nearby(dataset *set, file_finder *finder, const char *expected);

#endif
