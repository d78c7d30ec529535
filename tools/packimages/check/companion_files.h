/* Pairs located images with the files of a folder, such as that of --masks. */
#ifndef PACKIMAGES_COMPANION_FILES_H
#define PACKIMAGES_COMPANION_FILES_H

#include "dataset.h"

typedef struct companion_folder {
    const char *path;   /* NULL finds nothing */
    const char *noun;   /* what each file is: "mask" */
    const char *option; /* the one that names such a folder: "--masks" */
} companion_folder;

/* A path or NULL for each frame, all to be freed. A good frame that has no file of its own becomes
 * bad. */
char **find_companion_files(dataset *set, companion_folder folder);

#endif
