/* Walks once through the folders of a dataset, and keeps what their files' names tell. */
#ifndef PACKIMAGES_SURVEY_H
#define PACKIMAGES_SURVEY_H

#include "files/finder.h"

#include <sys/types.h>

typedef struct surveyed_folder {
    char *path;
    size_t parent;     /* a root is its own */
    listing telltales; /* the files that content_of_file recognizes */
    /* In it or anywhere below. Where the walk stopped short, there may be images. */
    bool has_images, has_unreadable_arrays;
    dev_t device;
    ino_t inode;
} surveyed_folder;

typedef struct survey {
    surveyed_folder *folders; /* the roots, and then the nearest first */
    size_t count, root_count;
    size_t first_unfinished; /* a folder that was not seen whole, or SIZE_MAX */
} survey;

/* The work has a limit that grows with the count of images, since a dataset may lie at the top of a
 * vast tree. Folders that cannot be read are passed by. */
survey survey_folders(const listing *roots, size_t image_count);
void survey_free(survey *tree);

#endif
