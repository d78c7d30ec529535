/* Pairs located images with the files of a folder, such as that of --masks. */
#ifndef PACKIMAGES_COMPANION_FILES_H
#define PACKIMAGES_COMPANION_FILES_H

#include "dataset.h"

typedef struct companion_folder {
    const char *path;   /* as the option gives it; NULL finds nothing */
    const char *noun;   /* what each file is: "mask" */
    const char *option; /* the one that names such a folder: "--masks" */
    const char *mark;   /* a word that may end the files' names, as in a.jpg.mask.png; or NULL */
} companion_folder;

/* A path or NULL for each frame, all to be freed. A good frame that has no file of its own becomes
 * bad. */
char **find_companion_files(dataset *set, companion_folder folder);

/* The file that has an image's whole name in a folder of masks, or NULL. */
char *find_mask(file_finder *finder, const char *folder, const char *image_name);

/* Frames of different images that have the same one of `files` become bad. */
void reject_shared_files(dataset *set, const char *noun, char *const *files);

#endif
