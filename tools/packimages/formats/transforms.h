/* The parts of the transforms.json reader.
 *
 * Tools mix the dialects' keys freely, so every key counts in every file. The dialect decides
 * only what the original readers disagree on. */
#ifndef PACKIMAGES_TRANSFORMS_H
#define PACKIMAGES_TRANSFORMS_H

#include "files/finder.h"
#include "json_file.h"
#include "stated_camera.h"

typedef struct transforms_dialect {
    const char *name;
    const char *image_key, *pose_key;
    pose_convention axes;
    bool numbers_images; /* "frame_index" may stand for the image's name */
    bool shrinks_axes;   /* the pose's first three columns may be 100 times too short */
    bool matrix_wins;    /* a camera matrix, over the keys for a focal length */
    int (*compare_frames)(const void *, const void *); /* NULL keeps the file's order */
    bool top_level_wins;                               /* over the same key in a frame */
    bool centered_on_origin;
    double near, far; /* where the file gives none */
} transforms_dialect;

/* Warnings that every frame may have cause for, and that a file gets once. */
typedef enum transforms_warning {
    WARNING_CONFLICT,
    WARNING_LENS,
    WARNING_DEPTH,
    WARNING_SPLIT,
    WARNING_INTRINSICS,
    WARNING_MODEL,
    WARNING_CIRCLE,
    WARNING_LAYER,
    WARNING_KINDS
} transforms_warning;

typedef struct transforms_file {
    dataset *set;
    const char *path;
    char *folder;
    json_object *root;
    json_object *frames; /* of all its lists */
    const transforms_dialect *dialect;
    double applied_scale; /* from the units of depth maps and points to those of the poses */
    file_finder finder;
    bool states_splits;
    bool warned[WARNING_KINDS];
} transforms_file;

bool transforms_first_warning(transforms_file *file, transforms_warning warning);

/* Where one frame's keys are looked up. */
typedef struct key_scope {
    transforms_file *file;
    frame *view;
    json_object *entry; /* the frame's own keys, or NULL to disregard them */
    json_object *top;   /* the top level's, likewise */
} key_scope;

/* The open interval in which a number must lie. */
typedef struct number_range {
    double low, high;
    const char *description;
} number_range;

extern const number_range any_number, positive_number;

json_object *key_lookup(const key_scope *keys, const char *key);
double key_number(const key_scope *keys, const char *key, number_range allowed, double if_absent);

/* The first of the names that is given, or NULL, with which the list ends. */
const char *key_first(const key_scope *keys, const char *const *names);

/* Whether a switch is given, and is false. */
bool key_is_off(const key_scope *keys, const char *key);

/* Reports the key's value as wrong. `wanted` completes "make it ...". */
void key_refuse(const key_scope *keys, const char *key, const char *wanted);

/* In nerfstudio, distortion at the top level replaces all of a frame's, not just the same keys. */
key_scope key_scope_of_distortion(key_scope keys);

/* A new list of the entries of "frames", "test_frames" and their kin, or NULL if there is none. */
json_object *transforms_gather_frames(const transforms_file *file);
void transforms_read_frames(transforms_file *file, rf_split split_of_file);

/* Reads pose, intrinsics, lens, depth range and time. */
void transforms_read_camera(const key_scope *keys);

/* False if the lens is not supported. */
bool transforms_read_lens(const key_scope *keys);

/* The path of a file that the JSON names, as it is spelled on disk, or NULL if there is none. */
char *transforms_find_file(transforms_file *file, const char *listed);

/* Finds the mask and the depth map that a frame lists, and reads a fisheye's circle. */
void transforms_read_companions(const key_scope *keys);

void transforms_read_layers(const key_scope *keys);

/* Finds the files that instant-ngp takes from beside the located images. */
void transforms_read_sidecars(dataset *set);

/* Finds the depth maps of the located images, if `folder` holds poses of MatrixCity. */
void transforms_read_matrixcity_depth(dataset *set, const char *folder);

/* Reads bounds, background, orientation, the original world and sparse points. */
void transforms_read_scene(transforms_file *file);
void transforms_read_bounds(const transforms_file *file);

/* Applies "train_filenames" and its kin to the frames from `first_frame` on. */
void transforms_read_splits(const transforms_file *file, size_t first_frame);

/* Refuses the keys that are not supported and would change the rays or the pixels. */
void transforms_refuse_keys(const transforms_file *file);

/* Lists the keys that are not known, and sound as if they matter. */
void transforms_warn_of_unread_keys(const transforms_file *file);

#endif
