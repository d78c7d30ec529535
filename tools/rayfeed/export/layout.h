/* Where each part of a store goes in an exported folder. */
#ifndef RAYFEED_EXPORT_LAYOUT_H
#define RAYFEED_EXPORT_LAYOUT_H

#include <rayfeed.h>
#include <stdbool.h>

#define EXPORT_POSE_FILE "transforms.json"
#define EXPORT_POINT_FILE "sparse_pc.ply"

/* Leaves most of PATH_MAX to the folder's own path. */
enum { MAX_STEM_BYTES = 1024 };

typedef enum export_plane { PLANE_COLOR, PLANE_MASK, PLANE_DEPTH } export_plane;

typedef struct export_layout {
    const rf_store *store;
    const char *folder;
    char **stems;   /* each image's path without an extension, and then NULL */
    bool has_masks; /* for all images or for none, as nerfstudio demands */
} export_layout;

typedef struct export_path {
    char text[MAX_STEM_BYTES + RF_MAX_LAYER_NAME_BYTES + 32];
} export_path;

export_layout layout_new(const rf_store *store, const char *folder);
void layout_free(export_layout *layout);

/* Relative to the folder. Paths are distinct, stay inside it and are valid UTF-8, whatever the
 * store calls its images. */
export_path layout_path(const export_layout *layout, uint32_t index, export_plane plane);
export_path layout_layer_path(const export_layout *layout, uint32_t index, uint32_t number);

#endif
