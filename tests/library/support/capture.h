/* Synthetic captures. Each sample is a function of image, x and y, so any ray can be checked. */
#ifndef TESTS_CAPTURE_H
#define TESTS_CAPTURE_H

#include "jpeg_files.h"

typedef enum { MASK_NONE, MASK_PARTIAL, MASK_EVERYTHING } mask_kind;

typedef struct {
    uint32_t width, height;
    uint32_t channels; /* 0 is 3 */
    uint32_t bits;     /* 0 is 8 */
    rf_depth_type depth;
    mask_kind mask;
    rf_split split;
    const rf_camera *camera; /* NULL for plain_camera() */
    jpeg_spec
        jpeg; /* with a kind, the colours go through a JPEG file; not JPEG_CMYK, nor 16 bits */
} image_spec;

/* One image as the writer takes it. */
typedef struct {
    rf_image image;
    rf_pixels pixels;      /* for a JPEG file, with what libjpeg makes of it */
    file_contents jpeg;    /* if the spec asks for one */
    rf_pixels beside_jpeg; /* the mask, depth and alpha that go with it */
    char name[32];
} rendered_image;

typedef struct {
    const char *path;
    image_spec *specs; /* with the defaults filled in */
    uint32_t count;
    rf_store *store;
} test_capture;

uint32_t sample_at(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y,
                   uint32_t channel);
bool is_usable_at(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y);
/* In world units. */
double depth_at(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y);

/* A pinhole camera whose pose depends on the index. */
rf_camera plain_camera(uint32_t index, uint32_t width, uint32_t height);

rendered_image *render_image(image_spec spec, uint32_t index);
void free_rendered_image(rendered_image *rendered);
rf_encoded_image *encode_rendered_image(const rendered_image *rendered);
void add_images(rf_writer *writer, const image_spec *specs, uint32_t count);

test_capture open_capture(const char *path, const image_spec *specs, uint32_t count);

/* Writes a store and opens it. */
test_capture make_capture(const char *path, const image_spec *specs, uint32_t count);
test_capture make_uniform_capture(const char *path, image_spec spec, uint32_t count);

/* Every kind of image, mask and split, at sizes from 1x1 to several tiles. */
test_capture make_mixed_capture(const char *path);

/* Every kind of JPEG file whose blocks are kept, with masks, alpha and depth, at sizes from 1x1 to
 * several tiles; and among them two images in the levels codec. */
test_capture make_jpeg_capture(const char *path);

/* A training set of several segments at the smallest budget, yet cheap to stream. */
test_capture make_streaming_capture(const char *path);

void free_capture(test_capture *capture);

#endif
