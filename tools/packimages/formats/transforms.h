/* The parts of the transforms.json reader.
 *
 * Tools mix the three dialects' keys freely, so every key counts in every file. The dialect decides
 * only what the original readers disagree on. */
#ifndef PACKIMAGES_TRANSFORMS_H
#define PACKIMAGES_TRANSFORMS_H

#include "json_file.h"

typedef struct transforms_dialect {
    const char *name;
    int (*compare_frames)(const void *, const void *); /* NULL keeps the file's order */
    bool top_level_wins;                               /* over the same key in a frame */
    bool centered_on_origin;
    double near, far; /* where the file gives none */
} transforms_dialect;

typedef struct transforms_file {
    dataset *set;
    const char *path;
    json_object *root;
    json_object *frames;
    const transforms_dialect *dialect;
    bool warned_of_conflict;
} transforms_file;

/* Whether the key is at the top level or in any frame. */
bool transforms_has_key(const transforms_file *file, const char *key);

/* Reads pose, intrinsics, lens, depth range and time from an entry of "frames". */
void transforms_read_camera(transforms_file *file, json_object *entry, frame *view);

void transforms_read_bounds(const transforms_file *file);

/* Applies "train_filenames" and its kin to the frames from `first_frame` on. */
void transforms_read_splits(const transforms_file *file, size_t first_frame);

/* Refuse keys, and files beside the located images, that would change the rays or the pixels. */
void transforms_refuse_keys(const transforms_file *file);
void transforms_refuse_sidecars(dataset *set);

#endif
