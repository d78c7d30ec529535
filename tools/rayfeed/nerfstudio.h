/* A store's cameras and splits as nerfstudio's transforms.json. */
#ifndef RAYFEED_NERFSTUDIO_H
#define RAYFEED_NERFSTUDIO_H

#include <rayfeed.h>
#include <stdio.h>

/* CLI_OK if the file can hold every camera exactly. Otherwise it names one that does not fit. */
int nerfstudio_check(const rf_store *store, const char *store_path);

/* For a store that passed the check. `file_paths` has one for each image. */
void nerfstudio_print(FILE *file, const rf_store *store, char *const *file_paths);

#endif
