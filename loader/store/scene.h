/* What a store says of the scene as a whole: its scene section, and its optional world section. */
#ifndef RF_STORE_SCENE_H
#define RF_STORE_SCENE_H

#include "store/store.h"

/* Checks a caller's scene and fills both records, but for the count of points. */
rf_status rf_scene_pack(const char *path, const rf_scene *scene, rf_disk_scene *record,
                        rf_disk_world *world);

/* Reads and checks both sections. */
rf_status rf_store_read_scene(rf_store *store);

#endif
