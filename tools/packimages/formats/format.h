/* To add a dataset format, define a dataset_format and list it in format.c. */
#ifndef PACKIMAGES_FORMAT_H
#define PACKIMAGES_FORMAT_H

#include "dataset.h"

typedef struct dataset_format {
    const char *name; /* for --format, and the scene's source unless `read` has a better one */
    const char *description; /* "a COLMAP model" */

    /* `path` is a folder or a pose file. Only names and the start of a JSON file are looked at. */
    bool (*recognizes)(const char *path);

    /* Adds the frames, calls locate_images, and fills in scene and points. Problems go to
     * dataset_fail and frame_reject. */
    void (*read)(dataset *set, const char *path);
} dataset_format;

extern const dataset_format transforms_format;
extern const dataset_format colmap_format;
extern const dataset_format nsvf_format;
extern const dataset_format idr_format;
extern const dataset_format llff_format;
extern const dataset_format meganerf_format;
extern const dataset_format eyeful_format;
extern const dataset_format sdfstudio_format;
extern const dataset_format neus2_format;
extern const dataset_format mvsnet_format;
extern const dataset_format polycam_format;
extern const dataset_format nerfies_format;

/* For --format. The target is a const char *. */
cli_parser parse_format_name;

/* Whether some format recognizes a folder or pose file. */
bool has_known_format(const char *path);

/* Records an error that lists the pose files that were looked for. */
void refuse_unknown_format(dataset *set, const char *path);

/* Reads a path of a known format, in the one that the options choose or else the first. */
void read_format(dataset *set, const char *path);

#endif
