/* Pairs located images with the files in the folder of --masks or --silhouettes. */
#ifndef PACKIMAGES_COMPANION_FILES_H
#define PACKIMAGES_COMPANION_FILES_H

#include "dataset.h"

/* A path or NULL for each frame, all to be freed. A good frame that has no file of its own becomes
 * bad. `path` is NULL if the option is not given. */
char **find_companion_files(dataset *set, companion_kind kind, const char *option,
                            const char *path);

#endif
