/* What COLMAP's binary and text readers share. They parse; colmap_model.c gives the meaning. */
#ifndef PACKIMAGES_COLMAP_H
#define PACKIMAGES_COLMAP_H

#include "dataset.h"

enum { COLMAP_MAX_PARAMETERS = 16 };

typedef struct colmap_lens {
    const char *name;
    size_t parameter_count;
    size_t focal_count; /* parameters start with 1 or 2 focal lengths, then cx and cy */
    rf_lens lens;       /* which the remaining parameters belong to */
} colmap_lens;

/* NULL for a lens that is not known. */
const colmap_lens *colmap_lens_by_id(uint32_t id);
const colmap_lens *colmap_lens_by_name(const char *name);

typedef struct colmap_camera {
    uint32_t id;
    const colmap_lens *lens;
    uint64_t width, height;
    double parameters[COLMAP_MAX_PARAMETERS];
} colmap_camera;

typedef struct colmap_image {
    uint32_t id;
    uint32_t camera_id;
    double rotation[4]; /* world to camera: w, x, y, z */
    double translation[3];
    char *name;
    uint32_t frame_index;
} colmap_image;

typedef struct colmap_model {
    dataset *set;
    colmap_camera *cameras;
    size_t camera_count;
    colmap_image *images;
    size_t image_count;
} colmap_model;

void colmap_add_camera(colmap_model *model, const colmap_camera *camera);

/* These two return false after dataset_fail. `path` is the file being read. */
bool colmap_add_image(colmap_model *model, const char *path, colmap_image image, const char *name);
bool colmap_add_point(colmap_model *model, const char *path, uint64_t id, const double position[3],
                      const uint8_t color[3]);

/* Notes that an image sees the last point. An image that the model no longer has is passed over. */
void colmap_add_sighting(colmap_model *model, uint32_t image_id);

/* Turns cameras and images into the dataset's frames. Points can be added after this. */
bool colmap_make_frames(colmap_model *model, const char *cameras_path, const char *images_path);

void colmap_model_free(colmap_model *model);

/* Each reader returns false after dataset_fail. */
typedef struct colmap_encoding {
    const char *cameras_file, *images_file, *points_file;
    bool (*read_cameras)(colmap_model *model, const char *path);
    bool (*read_images)(colmap_model *model, const char *path);
    bool (*read_points)(colmap_model *model, const char *path);
} colmap_encoding;

extern const colmap_encoding colmap_binary;
extern const colmap_encoding colmap_text;

#endif
