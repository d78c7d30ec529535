/* Where each image of a store goes in an exported folder. */
#ifndef RAYFEED_EXPORT_NAMES_H
#define RAYFEED_EXPORT_NAMES_H

#include <rayfeed.h>

#define EXPORT_POSE_FILE "transforms.json"

/* One relative path for each image, and then NULL. They are distinct, stay inside the folder and
 * are valid UTF-8, whatever the store calls its images. Returns NULL if memory runs out. */
char **export_names_new(const rf_store *store);
void export_names_free(char **names);

#endif
