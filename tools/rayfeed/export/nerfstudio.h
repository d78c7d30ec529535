/* A store's cameras, splits and scene as nerfstudio's transforms.json. */
#ifndef RAYFEED_EXPORT_NERFSTUDIO_H
#define RAYFEED_EXPORT_NERFSTUDIO_H

#include "layout.h"

#include <stdio.h>

/* Names the first camera, if any, that takes keys which nerfstudio itself does not read. */
void nerfstudio_warn_of_extensions(const rf_store *store);

void nerfstudio_print(FILE *file, const export_layout *layout);

#endif
