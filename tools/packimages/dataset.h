/* A dataset as every format reads it: frames, scene and points, but no pixels. */
#ifndef PACKIMAGES_DATASET_H
#define PACKIMAGES_DATASET_H

#include "cli.h"
#include "decoders/image.h"
#include "files/finder.h"
#include "layer.h"
#include "options.h"

#include <rayfeed.h>

/* Intrinsics as the dataset states them, for x and y. They become a camera once the image's true
 * size is known. What is not stated is NaN; one focal length or angle serves both axes. */
typedef struct calibration {
    double size_px[2];
    double focal_px[2];
    double view_angle[2]; /* radians, edge to edge; used where there is no focal length */
    double center_px[2];
    double skew_px;          /* 0 if not stated */
    double pixel_center;     /* of the first pixel, in the terms of center_px: 0.5 or 0 */
    double circle_radius_px; /* around the image's middle; pixels outside are ignored. 0 if none */
} calibration;

/* A further file of a frame, which gives it one more plane. */
typedef enum companion_kind {
    COMPANION_MASK,       /* black pixels are left out of streams */
    COMPANION_SILHOUETTE, /* white on the object; it becomes alpha */
    COMPANION_DEPTH,      /* z-depth, once multiplied by the frame's image.depth_scale */
    COMPANION_KINDS
} companion_kind;

typedef struct companion {
    char *path;          /* NULL if the frame has none */
    bool inverted;       /* black and white swap their meanings */
    float unknown_value; /* if not 0, depths of this value are unknown, as the sky's are */
    image_header header;
    bool nearly_empty; /* known once it is decoded */
} companion;

typedef enum frame_state {
    FRAME_GOOD,
    FRAME_BAD,     /* stops the pack, unless --skip-bad */
    FRAME_LEFT_OUT /* needs no report of its own, as when the format's reader passes over it */
} frame_state;

typedef struct frame {
    /* From the format. */
    char *name;   /* as listed; locate_images makes it the name in the store */
    char *source; /* where it is listed, for messages: "transforms.json, frame 3" */
    calibration calibration;
    rf_image image; /* pose, lens, split, depth range and time; check_dataset adds the rest */
    companion companions[COMPANION_KINDS];
    layer_files layers;
    bool may_be_missing;
    bool states_alpha_kind; /* image.is_premultiplied is set, whatever the file says */
    bool has_default_range; /* near and far are those of NeRF's synthetic scenes */

    char *path;            /* from locate_images */
    bool is_shrunken_copy; /* from a folder such as images_4, as the full size is missing */
    image_header header;   /* the file's, before any turning or downscaling */
    bool is_stretched;     /* the image has not quite the shape that was calibrated */

    /* Once it is compressed. */
    uint32_t store_index;
    rf_codec codec;
    uint64_t stored_bytes;
    char *why_not_kept; /* the writer's reason for giving a JPEG file the levels codec, or NULL */

    frame_state state;
    char *problem;
} frame;

/* As layers_add. */
static inline layer_file *frame_add_layer(frame *view, const char *name, char *path) {
    return layers_add(&view->layers, name, path);
}

/* Whether a frame's image is to be looked for. */
static inline bool is_sought(const frame *view) {
    return *view->name && view->state != FRAME_LEFT_OUT;
}

static inline uint64_t stored_pixels(const frame *view) {
    return (uint64_t)view->image.camera.width * view->image.camera.height;
}

/* A round number that a store's section of points can hold. */
enum { MAX_SPARSE_POINTS = 400 * 1000 * 1000 };

/* As rf_points, but tracks hold indices of frames. */
typedef struct point_cloud {
    uint64_t count;
    uint64_t track_length;
    double (*position)[3];
    uint8_t (*color)[3];
    uint64_t *track_end;
    uint32_t *track_frame;
} point_cloud;

/* What a file or folder gives the store. */
typedef enum origin_kind {
    ORIGIN_POSES,
    ORIGIN_IMAGES,
    ORIGIN_MASKS,
    ORIGIN_SILHOUETTES,
    ORIGIN_DEPTH,
    ORIGIN_POINTS,
    ORIGIN_SPLITS,
    ORIGIN_OTHER /* accounted for, but not listed in the summary */
} origin_kind;

typedef struct origin {
    origin_kind kind;
    char *path;
} origin;

/* Where the files of one dataset lie. */
typedef struct dataset_place {
    const char *label; /* among several datasets, the folder in front of its names; else NULL */
    char *poses;       /* the folder or file that its format reads */
    listing folders;   /* its own: the one that the user named, and those around its poses */
    char *searched;    /* the folder in which its images were looked for */
    char *no_images;   /* the error, if that has none of them */
    bool is_city;      /* its images are in blocks of MatrixCity */

    /* From the table of layouts, or NULL. */
    const struct layout *row;
    char *top, *images, *masks;
} dataset_place;

void place_free(dataset_place *place);

/* A list of problems gives this many in full, and counts the rest. */
enum { LISTED_PROBLEMS = 20 };

typedef struct dataset {
    const pack_options *options;
    dataset_place place;
    frame *frames; /* in the order of the store */
    size_t frame_count;
    rf_scene scene;
    point_cloud points;
    bool has_subject;
    double subject[3]; /* a place that the cameras should face */

    origin *origins;
    size_t origin_count;

    /* Further lines for the summary. */
    char **notes;
    size_t note_count;

    /* Problems that --skip-bad cannot get around. */
    char *errors[LISTED_PROBLEMS];
    size_t error_count;
} dataset;

void dataset_free(dataset *set);

/* Records an error, once however often it is raised. Returns false, for `return dataset_fail()`. */
CLI_PRINTF(2) bool dataset_fail(dataset *set, const char *format, ...);

/* The same for a file that may concern one frame alone: unless `view` is NULL, it rejects that. */
CLI_PRINTF(3) bool dataset_fail_for(dataset *set, frame *view, const char *format, ...);

/* All of a file and two zero bytes, for the caller to free, or NULL after dataset_fail_for. */
char *dataset_read_file(dataset *set, frame *view, const char *path, size_t limit, size_t *size);

/* Opens one of the dataset's files to read, or records an error and returns NULL. */
FILE *dataset_open_file(dataset *set, const char *path);

/* Adds a line to the summary, under a label of up to 8 letters. */
CLI_PRINTF(3) void dataset_note(dataset *set, const char *label, const char *format, ...);

/* Records for the summary that poses, points or splits came from a file, or from the files of a
 * folder. Images and companions need no call, since their frames have the paths. */
void dataset_uses(dataset *set, origin_kind kind, const char *path);

/* Warns, once for each path, that "PATH is not used; " and then why, or which flag would use it. */
CLI_PRINTF(3) void dataset_passes_over(dataset *set, const char *path, const char *format, ...);

bool dataset_has_origin(const dataset *set, origin_kind kind);

/* For when an option replaces what came from those files. */
void dataset_forget(dataset *set, origin_kind kind);

/* Whether this file or folder is used, or a warning has said that it is not. */
bool dataset_accounts_for(const dataset *set, const char *path);

/* Appends a frame and takes `source`. The pointer is valid until the next call. Past the store's
 * limit it records an error and returns NULL. */
frame *dataset_add_frame(dataset *set, const char *listed_name, char *source);

size_t dataset_count(const dataset *set, frame_state state);

typedef bool frame_test(const dataset *set, const frame *view);

/* The good frames that pass a test. */
typedef struct tally {
    size_t count;
    const frame *first;
} tally;

tally count_frames(const dataset *set, frame_test *test);

/* Whether the pack can go on. If not, it prints why. `done` completes "N images cannot be ...", as
 * "decoded" does. */
bool enough_are_good(const pack_options *options, size_t good, size_t bad, const char *done);

/* Marks a good frame as bad. Later problems of the same frame are dropped. Returns false. */
CLI_PRINTF(2) bool frame_reject(frame *view, const char *format, ...);

/* Closes one of a frame's files, or takes NULL for one that did not open. If opening or reading
 * failed, it rejects the frame and returns false. */
bool frame_finish_reading(frame *view, const char *path, FILE *file);

/* "mask", "silhouette" or "depth map". */
const char *companion_name(companion_kind kind);

static inline image_role companion_role(companion_kind kind) {
    return kind == COMPANION_DEPTH ? IMAGE_DEPTH : IMAGE_PICTURE;
}

/* How a message about a frame's companion starts: "its mask masks/a.png: ". The caller frees it. */
char *companion_label(const frame *view, companion_kind kind);

/* The EXIF orientation that a file is turned by, or 0 if it is packed as it is stored. */
uint32_t turn_to_apply(const pack_options *options, const image_header *header);

/* A file's header with the width and height that it has after that turn. */
image_header header_as_turned(const pack_options *options, const image_header *header);

/* Whether --size, --factor, --width or --max-width changes the size of a checked frame. */
bool is_resized(const pack_options *options, const frame *view);

bool same_pose(const rf_camera *a, const rf_camera *b);

/* Sets the leading distortion coefficients. An OpenCV lens with none but zeros is a pinhole. */
void set_lens(rf_camera *camera, rf_lens lens, const double *distortion, size_t count);

/* Says that the original world is the store's times `factor`, plus `center`, as `path` states. */
void set_original_world(dataset *set, const char *path, double factor, const double center[3]);

void points_free(point_cloud *points);
void points_add(point_cloud *points, const double position[3], const uint8_t color[3]);

/* Notes that a frame sees the point that was added last. */
void points_add_sighting(point_cloud *points, uint32_t frame_index);

#endif
