#ifndef PACKIMAGES_OPTIONS_H
#define PACKIMAGES_OPTIONS_H

#include "layer_options.h"

#include <rayfeed.h>
#include <stdbool.h>
#include <stdint.h>

/* The command line. Options that were not given are zero, unless a comment says otherwise. */
typedef struct pack_options {
    const char *dataset;
    char *const *more_datasets; /* those that follow the first */
    size_t more_dataset_count;
    const char *output;
    const char *format;
    const char *model; /* the name of a COLMAP model's folder */
    const char *images, *masks, *silhouettes, *depths;
    const char *points, *splits;
    bool invert_masks, no_masks, no_depth;
    layer_options layers;
    bool exif_rotate;
    bool only_levels;    /* --codec levels */
    double pixel_center; /* NaN for the format's own */
    double depth_scale;
    uint32_t downscale; /* at least 1 */
    rf_resize resize;
    uint32_t threads; /* at least 1 */
    uint32_t test_every;
    bool skip_bad, dry_run, update;
} pack_options;

static inline bool asks_for_resize(const pack_options *options) {
    return options->resize.factor != 0 || options->resize.width || options->resize.max_width;
}

#endif
