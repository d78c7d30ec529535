/* rayfeed: stream the rays of a posed-image capture to a trainer, in a fixed amount of memory.
 *
 * A first batch:
 *
 *     rf_store *store = NULL;
 *     rf_stream *stream = NULL;
 *     rf_stream_options options = RF_INIT(rf_stream_options);
 *     rf_batch batch = RF_INIT(rf_batch);
 *     options.budget_bytes = 64 << 20;
 *     if (rf_store_open("fox.rays", &store) || rf_stream_open(store, &options, &stream) ||
 *         rf_batch_alloc(rf_stream_device(stream), 4096, RF_FIELDS_BASIC, &batch) ||
 *         rf_stream_next(stream, 4096, &batch, NULL))
 *         fprintf(stderr, "%s\n", rf_last_error());
 *     // batch.origin, .direction and .color now hold 4096 rays, on the GPU if there is one.
 *     rf_batch_free(rf_stream_device(stream), &batch);
 *     rf_stream_close(stream);
 *     rf_store_close(store);
 *
 * Rules for every call:
 *
 * Failures  A call that can fail returns an rf_status and leaves a message for rf_last_error().
 *           Output handles are then NULL. The library never exits, aborts or prints.
 * Structs   A struct that starts with `size` may gain fields at its end. Make one with RF_INIT,
 *           for output as well as input. Zero is the default of every field, and the only value
 *           of one named `reserved`. Enumerations may gain values, rf_status too.
 * Pointers  The library keeps no pointer of yours after a call returns, unless the call says so.
 *           Functions that close or free accept NULL.
 * Threads   Any number of threads may share an rf_store, or a handle that they pass as const.
 *           Otherwise a handle serves one thread at a time. Different handles are independent.
 * CUDA      `cuda_stream` is a cudaStream_t, NULL for the default stream; the CPU ignores it. No
 *           call changes your current device, or creates a context on one that it is not given.
 * Graphs    Feed a CUDA graph from outside: fill the arrays that it reads, then launch it on the
 *           same `cuda_stream`. A call whose `cuda_stream` is being captured fails with
 *           RF_ERROR_GRAPH_CAPTURE and changes nothing. So does one that uses the default stream,
 *           as opening a grid or a rig does, while a blocking stream is being captured. CUDA does
 *           not tell other calls of a capture: they take effect at once, and are not recorded. No
 *           call, and no thread of the library, spoils a capture in any mode or on any thread.
 * fork      A stream does not survive fork(): in the child its calls fail.
 */
#ifndef RAYFEED_H
#define RAYFEED_H

#include <stddef.h>
#include <stdint.h>

#define RF_VERSION_MAJOR 0
#define RF_VERSION_MINOR 2
#define RF_VERSION_PATCH 0

#define RF_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define RF_INIT(type)                                                                              \
    ([] {                                                                                          \
        type rf_value = {};                                                                        \
        rf_value.size = sizeof rf_value;                                                           \
        return rf_value;                                                                           \
    }())
extern "C" {
#else
/* A struct of the given type with its size set and every other field at its default. */
#define RF_INIT(type) ((type){.size = sizeof(type)})
#endif

/* ---- Failures ------------------------------------------------------------------------------- */

typedef enum rf_status {
    RF_OK = 0,
    RF_ERROR_ARGUMENT = 1,    /* an argument makes no sense, or is past a limit */
    RF_ERROR_IO = 2,          /* the system could not open, read or write a file */
    RF_ERROR_NOT_A_STORE = 3, /* the file is something else */
    RF_ERROR_DAMAGED = 4,     /* the store or checkpoint is truncated or fails a checksum */
    RF_ERROR_UNSUPPORTED = 5, /* it takes a later release of rayfeed */
    RF_ERROR_MEMORY = 6,      /* memory or threads ran out, on the host or the device */
    RF_ERROR_BUDGET = 7,   /* the budget is too small; at opening, the message has one that works */
    RF_ERROR_DEVICE = 8,   /* there is no such GPU, or CUDA failed */
    RF_ERROR_MISMATCH = 9, /* the checkpoint belongs to another stream */
    RF_ERROR_GRAPH_CAPTURE = 10 /* the call came while a CUDA graph was being captured */
} rf_status;

/* What went wrong in this thread's latest failed call: file, cause and remedy, on one line.
 * Never NULL. Valid until this thread's next call into the library. */
RF_API const char *rf_last_error(void);

/* The release of the library in use, such as "0.2.0". */
RF_API const char *rf_version(void);

/* ---- Devices -------------------------------------------------------------------------------- */

/* Where arrays live and kernels run. The CPU does all that a GPU does, in host memory.
 *
 * RF_DEVICE_AUTO tries a GPU once in each process, and keeps to what it found: a GPU that fails
 * later gives errors. Tell your user of a fallback_reason, since the CPU is far slower. */
typedef int32_t rf_device;
#define RF_DEVICE_AUTO 0 /* the calling thread's current GPU, or the CPU if no GPU is usable */
#define RF_DEVICE_CPU 1
#define RF_DEVICE_CUDA 2 /* the calling thread's current GPU */
#define RF_DEVICE_CUDA_AT(ordinal) (256 + (ordinal))

typedef struct rf_device_info {
    size_t size;
    uint64_t free_bytes; /* a snapshot: other processes allocate too */
    uint64_t total_bytes;
    char name[124];
    rf_device device; /* RF_DEVICE_CPU or RF_DEVICE_CUDA_AT(n) */

    /* Cause and remedy, if RF_DEVICE_AUTO is the CPU although the machine has a GPU. Else empty. */
    char fallback_reason[256];
} rf_device_info;

RF_API rf_status rf_device_query(rf_device device, rf_device_info *info);

/* Device memory for programs that do not link CUDA themselves. Any other allocator will do.
 * What came from RF_DEVICE_AUTO goes back to the same device, on any thread and after any failure.
 */
RF_API rf_status rf_device_alloc(rf_device device, size_t bytes, void **memory);
RF_API void rf_device_free(rf_device device, void *memory);

/* Copies in any direction between host and device, after the work queued on `cuda_stream`.
 * Blocks until the copy is done. */
RF_API rf_status rf_device_copy(rf_device device, void *to, const void *from, size_t bytes,
                                void *cuda_stream);

/* The cores that this process may use, given its affinity and its container's quota. */
RF_API uint32_t rf_cpu_count(void);

/* ---- Cameras -------------------------------------------------------------------------------- */

/* Each lens lists what rf_camera.distortion holds, in order; the rest is zero. */
typedef enum rf_lens {
    RF_LENS_PINHOLE = 0,
    RF_LENS_OPENCV = 1,         /* k1 k2 p1 p2 k3 k4 k5 k6, as in OpenCV: k4..k6 divide */
    RF_LENS_POLYNOMIAL = 2,     /* k1 k2 k3 k4 p1 p2, as in nerfstudio: all four k multiply */
    RF_LENS_FISHEYE = 3,        /* k1 k2 k3 k4 p1 p2 sx sy: equidistant, with thin prism terms */
    RF_LENS_FISHEYE624 = 4,     /* k1..k6 p0 p1 s0..s3, COLMAP's RAD_TAN_THIN_PRISM_FISHEYE */
    RF_LENS_FOV = 5,            /* omega */
    RF_LENS_DIVISION = 6,       /* k */
    RF_LENS_EUCM = 7,           /* alpha beta */
    RF_LENS_EQUIRECTANGULAR = 8 /* fx and fy are pixels per radian of longitude and latitude */
} rf_lens;

/* Axes are OpenCV's: x right, y down, z forward. The centre of the first pixel is (0.5, 0.5).
 * A point (x, y) that has been through the lens lands on (fx x + skew y + cx, fy y + cy).
 * R is meant to be a rotation, at any scale. Whatever else it holds is applied to the rays too. */
typedef struct rf_camera {
    uint32_t width, height;
    rf_lens lens;
    uint32_t reserved; /* zero */
    double fx, fy, cx, cy, skew;
    double distortion[16];
    double camera_to_world[3][4]; /* rows of [R | position] */
} rf_camera;

/* Fails, naming the field, unless the camera is finite, within the limits and not singular. */
RF_API rf_status rf_camera_check(const rf_camera *camera);

/* "pinhole", "opencv" and so on; NULL for a number that is no lens. */
RF_API const char *rf_lens_name(rf_lens lens);

/* ---- Stores --------------------------------------------------------------------------------- */

#define RF_MAX_IMAGE_SIDE 65535
#define RF_MAX_IMAGE_PIXELS (1 << 30)
#define RF_MAX_IMAGES (1 << 22)
#define RF_MAX_NAME_BYTES 4095

typedef struct rf_store rf_store;

typedef enum rf_split {
    RF_SPLIT_TRAIN = 0,
    RF_SPLIT_VAL = 1,
    RF_SPLIT_TEST = 2,
    RF_SPLIT_ALL = 3 /* for choosing images; no image has it */
} rf_split;

typedef enum rf_depth_type { RF_DEPTH_NONE = 0, RF_DEPTH_U16 = 1, RF_DEPTH_F32 = 2 } rf_depth_type;

/* How a store keeps an image's colours. Both codecs are lossless. */
typedef enum rf_codec {
    RF_CODEC_LEVELS = 1, /* any pixels, from coarse to fine */
    RF_CODEC_JPEG = 2    /* a JPEG file's own blocks, which a GPU can decode */
} rf_codec;

/* All that is known of one image but its pixels. */
typedef struct rf_image {
    size_t size;
    const char *name; /* its relative path, with the extension */
    rf_camera camera;
    rf_split split;
    uint32_t channels; /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA */
    uint32_t bits;     /* 8 or 16 in each sample; with is_float, 16 or 32 */
    rf_depth_type depth_type;
    /* Your own hash of the sources of colour and depth, for rf_writer_reuse; or 0. */
    uint64_t source_tag;
    double depth_scale; /* a depth sample times this is z-depth in world units */
    double near, far;   /* what the dataset says of the depth range; 0 for unknown */
    double time;        /* meaningful if has_time */
    uint32_t has_time;

    /* Filled in by the store; the writer disregards them. */
    uint32_t has_mask;      /* the ignore-mask removes at least one pixel */
    uint64_t usable_pixels; /* those that have a ray and are not ignored */
    uint64_t stored_bytes;
    uint32_t codec; /* an rf_codec */

    uint32_t is_float; /* non-zero: colour and alpha are IEEE floats, of any range (HDR) */
    /* Filled in by the store: the pixels with a NaN or infinite sample, which no stream gives. */
    uint64_t nonfinite_pixels;
    /* Non-zero, only with is_float and alpha: the colours are multiplied by alpha already, as in an
     * EXR file. They stay so, and neither backgrounds nor filters multiply them again. */
    uint32_t is_premultiplied;
    uint32_t reserved;
} rf_image;

/* An image's planes in host memory: rows from the top, with no padding. */
typedef struct rf_pixels {
    size_t size;
    void *color;    /* [height][width][channels] of samples of `bits` */
    uint8_t *mask;  /* [height][width]; a pixel with 0 is left out of streams */
    void *depth;    /* [height][width] of the image's depth_type; 0 for unknown */
    uint8_t *alpha; /* [height][width]; only beside a JPEG file, for an image of 2 or 4 channels */
} rf_pixels;

/* How a dataset asks trainers to turn its world upright. These are nerfstudio's methods. */
typedef enum rf_orientation {
    RF_ORIENTATION_UNSTATED,
    RF_ORIENTATION_NONE,     /* not at all: it is upright as it is */
    RF_ORIENTATION_UP,       /* by the mean of the cameras' up directions */
    RF_ORIENTATION_VERTICAL, /* by the direction that is most nearly vertical in the images */
    RF_ORIENTATION_PCA       /* by the principal axes of the cameras' positions */
} rf_orientation;

/* What the dataset says of the scene as a whole. */
typedef struct rf_scene {
    size_t size;
    uint32_t has_bounds;
    uint32_t has_background;
    double bounds_min[3], bounds_max[3]; /* a box around the subject, in world units */
    double background[3];                /* the colour behind alpha, 0..1 */
    char source[32];                     /* the format it came from, such as "colmap" */
    uint32_t orientation;                /* an rf_orientation; the library itself turns nothing */
    /* Many datasets were moved and scaled for training. This takes a point, such as a mesh's, from
     * the store's world back to the capture's. A store that has none gives the identity. */
    uint32_t has_to_original;
    double to_original[3][4];
} rf_scene;

/* Sparse points. Point i is seen by the images track_image[track_start[i] .. track_start[i+1]). */
typedef struct rf_points {
    size_t size;
    uint64_t count;
    const double *position;      /* [count][3] */
    const uint8_t *color;        /* [count][3] */
    const uint64_t *track_start; /* [count + 1]; the writer takes NULL for no tracks */
    const uint32_t *track_image;
} rf_points;

typedef struct rf_store_info {
    size_t size;
    uint32_t format_version;
    uint32_t image_count;
    uint64_t id; /* a hash of the file as it was written */
    uint64_t file_bytes;
    uint64_t pixel_count;
    uint64_t usable_pixels;
    uint64_t point_count;
    /* A suggestion for rf_stream_options.world_transform: rf_store_fit_box from -1 to 1. */
    double normalizing_transform[3][4];
    uint32_t layer_count;
    uint32_t reserved;
} rf_store_info;

/* Reads and checks the cameras and the index; pixels stay on disk. Renaming, replacing or deleting
 * the file afterwards does not disturb the handle. */
RF_API rf_status rf_store_open(const char *path, rf_store **store);

/* Streams keep their store alive, so handles may be closed in any order. */
RF_API void rf_store_close(rf_store *store);

RF_API rf_status rf_store_get_info(const rf_store *store, rf_store_info *info);
RF_API rf_status rf_store_get_scene(const rf_store *store, rf_scene *scene);

typedef struct rf_box {
    float min[3], max[3];
} rf_box;

/* A world_transform that moves and scales the scene's bounds, or without bounds the box around the
 * cameras, so that they just fit into a box or a sphere. */
RF_API rf_status rf_store_fit_box(const rf_store *store, const rf_box *box, double transform[3][4]);
RF_API rf_status rf_store_fit_sphere(const rf_store *store, const double center[3], double radius,
                                     double transform[3][4]);

/* The name belongs to the store. */
RF_API rf_status rf_store_get_image(const rf_store *store, uint32_t index, rf_image *image);

/* The arrays belong to the store, which reads them from disk at the first call. */
RF_API rf_status rf_store_get_points(rf_store *store, rf_points *points);

/* A rectangle of pixels. */
typedef struct rf_rect {
    uint32_t x, y, width, height;
} rf_rect;

/* Decodes a rectangle of an image, or all of it if `rect` is NULL, into your arrays. They are as
 * large as the rectangle; a NULL one is skipped. The mask comes as 0 or 255. Blocks. */
RF_API rf_status rf_store_read_pixels(const rf_store *store, uint32_t index, const rf_rect *rect,
                                      const rf_pixels *pixels);

typedef enum rf_layout {
    RF_CHANNELS_LAST = 0, /* [height][width][channels] */
    RF_CHANNELS_FIRST = 1 /* [channels][height][width] */
} rf_layout;

typedef enum rf_sample_type {
    RF_SAMPLE_F32 = 0,
    RF_SAMPLE_U8 = 1,
    RF_SAMPLE_U16 = 2,
    RF_SAMPLE_F16 = 3
} rf_sample_type;

#define RF_MAX_LAYERS 64 /* in a store */
#define RF_MAX_LAYER_NAME_BYTES 63
#define RF_MAX_LAYER_CHANNELS 1024

/* A layer is a named array beside an image, such as normals, labels or features. It covers the
 * whole image, at the same resolution or a lower one, and comes back bit for bit. */
typedef struct rf_layer {
    size_t size;
    const char *name; /* see rf_layer_name_check */
    /* These two are the same for all images that have the layer. */
    rf_sample_type type;
    uint32_t channels;
    uint32_t width, height; /* at most the image's */
    /* Your own hash of the layer's source, for rf_writer_reuse_layer; or 0. */
    uint64_t source_tag;

    /* Filled in by the store; the writer disregards them. */
    uint64_t stored_bytes; /* for this image */
    uint32_t image_count;  /* the images that have the layer */

    uint32_t reserved;
} rf_layer;

/* Fails unless a writer would take the name: ASCII letters, digits and underscores, with a letter
 * first, and not that of an array of rf_batch, such as "depth", nor "camera" or "rect". */
RF_API rf_status rf_layer_name_check(const char *name);

/* Describes one image's layer. `number` is below rf_store_info.layer_count. Width and height are 0
 * if the image lacks that layer. The name belongs to the store. */
RF_API rf_status rf_store_get_layer(const rf_store *store, uint32_t index, uint32_t number,
                                    rf_layer *layer);

/* Decodes all of an image's layer into your array on the host. Blocks. */
RF_API rf_status rf_store_read_layer(const rf_store *store, uint32_t index, const char *name,
                                     rf_layout layout, void *samples);

/* Read, check and decode one image, and all that belongs to no single image. Together they cover
 * every byte of the file. They block. */
RF_API rf_status rf_store_verify_image(const rf_store *store, uint32_t index);
RF_API rf_status rf_store_verify_shared(rf_store *store);

/* ---- Writing a store ------------------------------------------------------------------------ */

typedef struct rf_writer rf_writer;
typedef struct rf_encoded_image rf_encoded_image;

typedef struct rf_writer_options {
    size_t size;
    uint32_t threads; /* for rf_writer_finish; 0 for all cores. The bytes do not depend on it. */
    /* Non-zero: if this writer does not finish, however it ends, its images stay in
     * "<path>.partial" and "<path>.partial.journal"; and it may reuse those that it finds there. */
    uint32_t resume;
    uint32_t update; /* non-zero: it may reuse the images of the store that is at `path` now */
    uint32_t reserved;
} rf_writer_options;

/* Starts a store in "<path>.partial". Nothing is written to `path` before rf_writer_finish. Fails
 * if another writer is at work on it, or if `path` holds something that is not a store. A symbolic
 * link stands for its target, which must exist. `options` may be NULL. */
RF_API rf_status rf_writer_open(const char *path, const rf_writer_options *options,
                                rf_writer **writer);

/* Compresses an image and appends it. Images are numbered in the order in which they are added. */
RF_API rf_status rf_writer_add(rf_writer *writer, const rf_image *image, const rf_pixels *pixels);

/* rf_writer_add in two steps, for many cores: encode on any thread, then append in order. */
RF_API rf_status rf_image_encode(const rf_image *image, const rf_pixels *pixels,
                                 rf_encoded_image **encoded);
RF_API rf_status rf_writer_append(rf_writer *writer, const rf_encoded_image *encoded);
RF_API void rf_encoded_image_free(rf_encoded_image *encoded);
RF_API uint64_t rf_encoded_image_bytes(const rf_encoded_image *encoded);

/* rf_writer_add and rf_image_encode for the bytes of a JPEG file. The store keeps the file's own
 * blocks, in about as much room, and gives exactly the pixels that libjpeg-turbo does by default.
 * A file whose blocks cannot be kept so, such as a CMYK one, takes RF_CODEC_LEVELS.
 *
 * `image` must have the file's size, 8 bits, and its 1 or 3 channels plus any alpha; channels or
 * bits of 0 are taken from the file. EXIF orientation is not applied. `others` has any mask, depth
 * and alpha but no colour, and may be NULL. A damaged or truncated file is RF_ERROR_DAMAGED, and a
 * kind that libjpeg cannot decode is RF_ERROR_ARGUMENT. Beside its result, encoding takes up to 10
 * bytes of memory for each pixel. */
RF_API rf_status rf_writer_add_jpeg(rf_writer *writer, const rf_image *image, const void *jpeg,
                                    size_t jpeg_bytes, const rf_pixels *others);
RF_API rf_status rf_image_encode_jpeg(const rf_image *image, const void *jpeg, size_t jpeg_bytes,
                                      const rf_pixels *others, rf_encoded_image **encoded);

/* The texts belong to the encoded image. One that was reused has neither. */
typedef struct rf_encoded_info {
    size_t size;
    const char *warning;      /* about the JPEG file, such as that it has stray bytes; or NULL */
    const char *why_not_kept; /* why a JPEG file took RF_CODEC_LEVELS; or NULL */
    uint32_t codec;           /* an rf_codec */
    uint32_t reserved;
    uint64_t nonfinite_pixels; /* as in rf_image */
} rf_encoded_info;

RF_API rf_status rf_encoded_image_get_info(const rf_encoded_image *encoded, rf_encoded_info *info);

/* Copies an image that is already encoded, so that you need not load its colour and depth. That
 * takes an undamaged image with this source_tag, size and kind of pixel, from the store that is
 * updated or resumed. Without one, `encoded` is NULL. Name, camera, split and `mask` (as in
 * rf_pixels, or NULL) may be new. Any thread may call it while another appends. */
RF_API rf_status rf_writer_reuse(const rf_writer *writer, const rf_image *image,
                                 const uint8_t *mask, rf_encoded_image **encoded);

/* Compresses a layer into an image that is yet to be appended. A refused call changes nothing. */
RF_API rf_status rf_encoded_image_add_layer(rf_encoded_image *encoded, const rf_layer *layer,
                                            rf_layout layout, const void *samples);

/* The same without the samples, if the store that the writer updates has an intact layer of this
 * source_tag, type and shape, beside the same pixels. `reused` says whether it had. rf_writer_reuse
 * brings no layers along by itself. Any thread may call it while another appends. */
RF_API rf_status rf_writer_reuse_layer(const rf_writer *writer, rf_encoded_image *encoded,
                                       const rf_layer *layer, uint32_t *reused);

/* Both are optional, and may come at any time before rf_writer_finish. */
RF_API rf_status rf_writer_set_scene(rf_writer *writer, const rf_scene *scene);
RF_API rf_status rf_writer_set_points(rf_writer *writer, const rf_points *points);

/* Completes the store, syncs it to disk and renames it to `path` in one step. Blocks. */
RF_API rf_status rf_writer_finish(rf_writer *writer);

/* Frees the writer. One that did not finish removes its partial file, unless it may be resumed. */
RF_API void rf_writer_close(rf_writer *writer);

/* ---- Batches -------------------------------------------------------------------------------- */

/* An array on the device for a layer's samples, in the layer's own type. */
typedef struct rf_layer_array {
    void *samples; /* NULL to skip the layer */
    size_t bytes;  /* a call that needs more is refused */
} rf_layer_array;

/* Arrays on the device for a call to fill, one row for each ray. They are yours: the library
 * writes them only in the call that you pass them to, and skips those that are NULL. */
typedef struct rf_batch {
    size_t size;
    size_t capacity;  /* rows in each array: a call that needs more is refused. 0 for no check. */
    float *origin;    /* [n][3] */
    float *direction; /* [n][3], of unit length */
    float *color; /* [n][3], the stored values, over 255 or 65535 unless floats; grey is tripled */
    float *alpha; /* [n], straight unless the image is_premultiplied; 1 if it has none */
    uint32_t *image; /* [n], the index in the store */
    uint32_t *pixel; /* [n][2], column and row */
    /* [n], the product of the distances from `direction` to those of the next pixels in x and y */
    float *pixel_area;
    /* [n], the direction's length before normalising. Pinhole, OpenCV, polynomial and FOV lenses
     * start from z = 1, so that distance = z-depth * direction_norm. The others give 1. */
    float *direction_norm;
    float *depth;      /* [n], z-depth in the units of `origin`; 0 for unknown */
    float *background; /* [n][3], what `color` was composited on; 0 with RF_BACKGROUND_NONE */
    /* [n], 0 for a pixel of a view that is ignored or has no ray, and otherwise 1 */
    uint8_t *mask;
    float *time; /* [n], the image's; see rf_stream_options.with_time */
    /* [n], the image's place among those of the stream, which count from 0 by rising index */
    uint32_t *image_number;
    /* On the host: an array for each layer that was named, in that order; or none. A ray gets
     * [channels] of the sample under its pixel's centre. For views, see below. The rf_batch calls
     * neither allocate, free nor copy layers. */
    const rf_layer_array *layers;
    size_t layer_count;
} rf_batch;

#define RF_FIELD_ORIGIN 0x001U
#define RF_FIELD_DIRECTION 0x002U
#define RF_FIELD_COLOR 0x004U
#define RF_FIELD_ALPHA 0x008U
#define RF_FIELD_IMAGE 0x010U
#define RF_FIELD_PIXEL 0x020U
#define RF_FIELD_PIXEL_AREA 0x040U
#define RF_FIELD_DIRECTION_NORM 0x080U
#define RF_FIELD_DEPTH 0x100U
#define RF_FIELD_BACKGROUND 0x200U
#define RF_FIELD_MASK 0x400U
#define RF_FIELD_TIME 0x800U
#define RF_FIELD_IMAGE_NUMBER 0x1000U
#define RF_FIELDS_BASIC (RF_FIELD_ORIGIN | RF_FIELD_DIRECTION | RF_FIELD_COLOR)
#define RF_FIELDS_ALL 0x7ffU /* up to the mask: those that every stream and view can give */

/* With a background, a batch's `color` is alpha * colour + (1 - alpha) * background. The colour of
 * a premultiplied image is that first product. */
typedef enum rf_background_kind {
    RF_BACKGROUND_NONE = 0,
    RF_BACKGROUND_FIXED = 1,
    RF_BACKGROUND_RANDOM = 2 /* another for each ray, by its number, the seed and the rank */
} rf_background_kind;

typedef struct rf_background {
    rf_background_kind kind;
    float color[3]; /* the fixed one, 0..1 */
} rf_background;

/* A convenience: sets the capacity, allocates the chosen fields and sets the others to NULL.
 * This memory is not part of any stream's budget. */
RF_API rf_status rf_batch_alloc(rf_device device, size_t capacity, uint32_t fields,
                                rf_batch *batch);
RF_API void rf_batch_free(rf_device device, rf_batch *batch);

/* Copies the first `count` rays of the fields that both batches have, as rf_device_copy does. */
RF_API rf_status rf_batch_copy(rf_device device, const rf_batch *to, const rf_batch *from,
                               size_t count, void *cuda_stream);

/* ---- Streams -------------------------------------------------------------------------------- */

/* An endless, shuffled sequence of rays. Every usable pixel of the chosen images comes once in each
 * epoch, across all ranks together. docs/order.md says what else the order promises. */
typedef struct rf_stream rf_stream;

typedef enum rf_io {
    RF_IO_AUTO = 0, /* io_uring, or pread where the system refuses it */
    RF_IO_URING = 1,
    RF_IO_PREAD = 2
} rf_io;

typedef struct rf_stream_options {
    size_t size;
    rf_device device;

    /* The images: a split or, if `images` is set, a list of distinct indices in any order. */
    rf_split split;
    const uint32_t *images;
    uint32_t image_count;
    uint32_t disregard_mask; /* non-zero: stream ignored pixels too */

    uint64_t seed;
    uint32_t rank;
    uint32_t world_size; /* 0 is 1. Ranks must agree on store, images, masks and seed. */

    /* A hard cap on the device memory that the stream allocates, all of it at open, in steps of
     * 2 MiB. A larger budget is faster but trains no better, and ranks may have different ones.
     * If 0, it is budget_fraction of the free memory. If that is 0 too, it is a twentieth of the
     * free memory, from 64 MiB to 2 GiB. Such a budget is halved while allocation fails, and
     * rf_stream_restore may raise it to as much as twice. */
    uint64_t budget_bytes;
    double budget_fraction;

    /* A cap on host buffers for reading, decoding and staging; 0 is 128 MiB, or with layers what
     * they need, up to 1 GiB. It may lower the number of threads. The store's index and cameras
     * come on top. */
    uint64_t host_budget_bytes;
    uint32_t threads;     /* 0: this rank's part of the cores less one, from 1 to 16 */
    uint32_t local_ranks; /* ranks that share the cores; 0: as torchrun, srun or mpirun say, or 1 */

    rf_io io;
    /* Non-zero: read through the page cache, which suits network file systems. Otherwise reads use
     * O_DIRECT where the file system takes it. */
    uint32_t buffered;

    /* Rows of a 3x4 matrix that turns, mirrors, moves and uniformly scales the world. It is applied
     * in double precision. NULL keeps the dataset's own coordinates. */
    const double *world_transform;

    rf_background background;

    /* From 2 to RF_MAX_PATCH_SIZE: the rays come as squares of that side, each row by row, and no
     * square holds an ignored pixel. Pixels may then repeat: an epoch has about as many rays as
     * there are places for a square, and every place has the same chance. Opening reads the masks,
     * regardless of the limits below. */
    uint32_t patch_size;

    /* Limits on this stream's reading, to spare a shared disk or try a slow one; 0 for none. */
    uint32_t max_reads_per_second;
    uint64_t max_read_bytes_per_second;

    /* Order 1 is that of the first release. Order 2 reads less, since it keeps a window of
     * compressed tiles; it covers images evenly with patches; and it gives no two ranks the same
     * view in one step. 0 is order 2, except that single rays get order 1 if they carry no layers
     * and no chosen image has RF_CODEC_JPEG. */
    uint32_t order_version;
    uint32_t reserved;

    /* The names of the layers to carry, which every chosen image must have. Other layers cost
     * nothing. Rays and patches take RF_MAX_RAY_LAYER_BYTES for a pixel, in all layers together. */
    const char *const *layers;
    uint32_t layer_count;
    /* Non-zero: batches may ask for `time`, which every chosen image must have. */
    uint32_t with_time;

    /* Of the images above, take only the tiles that can see this box, or for views only the images
     * that can; NULL takes all. Every ray that hits the box still comes once in each epoch, among
     * some that miss it. The box is in the coordinates of the rays, after world_transform. The
     * stored cameras decide, once, and an image that cannot see it is not in the stream. */
    const rf_box *region;
} rf_stream_options;

#define RF_MAX_PATCH_SIZE 64
#define RF_MAX_STREAM_LAYERS 8
#define RF_MAX_RAY_LAYER_BYTES 32

/* How a stream uses its budget. For views, the fields here and in the statistics that count
 * rays count views. */
typedef struct rf_plan {
    size_t size;
    uint64_t budget_bytes;     /* the cap in force */
    uint64_t min_budget_bytes; /* the smallest that would work */
    uint64_t device_bytes;     /* ring, cameras and compressed tiles */
    uint64_t host_bytes;       /* buffers under the host budget */
    uint64_t index_bytes;      /* host memory that grows with the capture: index and cameras */
    uint64_t epoch_rays;       /* this rank's share of an epoch; of views, of the first one */
    uint64_t segment_rays;     /* the most rays that are shuffled together while streaming */
    uint64_t epoch_read_bytes; /* about what this rank reads in its first epoch */
    uint32_t record_bytes;     /* what one ray takes in the ring */
    uint32_t resident;         /* non-zero: the share fits the ring and is read only once */
    uint32_t passes;           /* visits to each tile, in one epoch */
    uint32_t image_count;
    uint32_t threads;
    rf_device device;
    /* The parts of device_bytes and host_bytes that keep compressed tiles between passes, and on
     * the host the decoded layers of rays. */
    uint64_t device_window_bytes, host_window_bytes;
    /* About how many pixels kernels decode in an epoch; 0 if the host's threads decode them all. */
    uint64_t epoch_decoded_pixels;
    uint32_t order_version;
    uint32_t reads_once; /* non-zero: every tile stays in memory once it has been read */
} rf_plan;

typedef struct rf_stream_stats {
    size_t size;
    uint64_t position;   /* the number of the next ray */
    uint64_t epoch;      /* the epoch of the next ray */
    uint64_t ready_rays; /* how many can be taken now without waiting; UINT64_MAX for any number */
    uint64_t device_bytes;
    uint64_t host_bytes;
    uint64_t read_bytes;
    uint64_t read_count;
    uint64_t stall_count; /* times that a call had to wait for data */
    double stall_seconds;
    rf_io io;             /* RF_IO_URING or RF_IO_PREAD */
    uint32_t direct;      /* non-zero: reads use O_DIRECT */
    uint32_t pinned;      /* non-zero: uploads come from page-locked memory */
    uint32_t block_bytes; /* reads are widened to multiples of it */
} rf_stream_stats;

/* Works out what rf_stream_open would do, without allocating on the device or reading colours. */
RF_API rf_status rf_stream_plan(const rf_store *store, const rf_stream_options *options,
                                rf_plan *plan);

/* Allocates all that the stream will need and starts to prefetch. `options` may be NULL. */
RF_API rf_status rf_stream_open(rf_store *store, const rf_stream_options *options,
                                rf_stream **stream);

/* Waits for the stream's reads and kernels, then frees it. */
RF_API void rf_stream_close(rf_stream *stream);

/* Fills the first `count` rows of `batch` with the next rays. Any count will do, at any call.
 *
 * On a GPU this queues a kernel on `cuda_stream` and returns; it blocks only while data is not yet
 * on the device. It allocates nothing. After a failure the batch is undefined and the position is
 * as before the call, so a checkpoint can still be saved; the stream then keeps failing until a
 * seek or a restore. */
RF_API rf_status rf_stream_next(rf_stream *stream, size_t count, const rf_batch *batch,
                                void *cuda_stream);

/* Sleeps until `count` rays can be taken without waiting, or as many as the ring can offer at once,
 * but for at most `seconds`. Then `ready` is as ready_rays in the statistics. */
RF_API rf_status rf_stream_wait(rf_stream *stream, size_t count, double seconds, uint64_t *ready);

/* Gives images of the stream new poses and intrinsics, in the dataset's coordinates and at the
 * stored size, from the next batch on. `images` are indices in the store; NULL is all of the
 * stream's, in ascending order. The same pixels come as before; one that has no ray any more gets a
 * zero direction. Checkpoints do not hold cameras. A refused call changes nothing. Blocks. */
RF_API rf_status rf_stream_set_cameras(rf_stream *stream, const uint32_t *images,
                                       const rf_camera *cameras, uint32_t count, void *cuda_stream);

/* Makes ray number `position` the next. Positions count on through the epochs, below 2^62. */
RF_API rf_status rf_stream_seek(rf_stream *stream, uint64_t position);

/* RF_DEVICE_CPU or RF_DEVICE_CUDA_AT(n); RF_DEVICE_CPU for NULL. */
RF_API rf_device rf_stream_device(const rf_stream *stream);

/* The indices in the store of the stream's images, in ascending order. They belong to the stream.
 */
RF_API rf_status rf_stream_get_images(const rf_stream *stream, const uint32_t **images,
                                      uint32_t *count);

RF_API rf_status rf_stream_get_plan(const rf_stream *stream, rf_plan *plan);
RF_API rf_status rf_stream_get_stats(rf_stream *stream, rf_stream_stats *stats);

/* A stream's place, as plain bytes that may go to a file or another machine. */
typedef struct rf_checkpoint {
    uint8_t bytes[64];
} rf_checkpoint;

RF_API rf_status rf_stream_save(const rf_stream *stream, rf_checkpoint *checkpoint);

/* If the exact order cannot go on (the budget is too small for the saved segment size, or the rank
 * or world size differs), go on from the same fraction of the same epoch. In that epoch some
 * pixels may then come twice, and others not at all. */
#define RF_RESTORE_APPROXIMATE 1U

/* Goes on with the ray that would have come after rf_stream_save, adopting the saved order
 * version, seed and segment size. The images and any region must be the same, and so must the
 * store's pixels, masks and splits; it may have been packed again, with any codec. Unless the
 * budget is in bytes, this may allocate a larger ring, and holds the old one until it has. A
 * refused checkpoint changes nothing. */
RF_API rf_status rf_stream_restore(rf_stream *stream, const rf_checkpoint *checkpoint,
                                   uint32_t flags);

/* ---- Whole views ---------------------------------------------------------------------------- */

/* A view comes as a batch with a row for each pixel, row by row. Its `pixel` counts from the corner
 * of the whole view, and a pixel for which the lens has no ray has a zero direction.
 *
 * Downscaling by N averages blocks of N x N pixels, weighted by alpha, and drops the fewer than N
 * columns and rows that are left over. Undistorting resamples bilinearly to a pinhole camera of the
 * same size and principal point, whose focal lengths grow if that fills an empty border; what stays
 * empty is ignored. Either way, a pixel is ignored if any that it is made of is, and its depth is
 * that of the stored pixel under its centre.
 *
 * A layer of the image's stored size follows the view as depth does, so it has the view's size and
 * its samples are never blended. A smaller one comes whole, at its own size, however the view is
 * resized; a view that is cropped or undistorted refuses it. */

#define RF_MAX_DOWNSCALE 64

/* Pillow's filters of these names. */
typedef enum rf_filter {
    RF_FILTER_BICUBIC = 0,
    RF_FILTER_BILINEAR = 1,
    RF_FILTER_LANCZOS = 2,
    RF_FILTER_BOX = 3
} rf_filter;

typedef enum rf_rounding {
    RF_ROUND_NEAREST = 0, /* a half goes to the even number, as in Python */
    RF_ROUND_DOWN = 1
} rf_rounding;

/* Another size for an image, in place of `downscale`. Give a factor, a width and a height, a width
 * alone or a largest width; all zeros keep the stored size. An 8-bit image gets exactly the pixels
 * of Pillow's Image.resize, a 16-bit one keeps its 16 bits, and floats are neither rounded nor
 * clamped. The camera scales to match. Masks and depth are treated as in downscaling. */
typedef struct rf_resize {
    double factor; /* both sides are divided by it, and rounded */
    /* Without a height, both sides are divided by (stored width / width) in double precision and
     * rounded down, as in Inria's 3D Gaussian Splatting. The result may be one pixel narrower. */
    uint32_t width, height;
    uint32_t max_width; /* as a width alone, for the images that are wider */
    rf_filter filter;
    rf_rounding rounding; /* for `factor` */
    /* Non-zero: colours are not weighted by alpha, so they are those of the image without it. */
    uint32_t straight_alpha;
    uint32_t reserved[4];
} rf_resize;

/* Ways to undistort a view once it is resized. All but the first interpolate as OpenCV's remap
 * does. */
typedef enum rf_undistortion {
    RF_UNDISTORT_SAME_SIZE = 0, /* as described above, if `undistort` is non-zero */
    /* To the pinhole of OpenCV's getOptimalNewCameraMatrix at alpha 0, cut to its region of
     * interest. A fisheye gets that of OpenCV's fisheye module at balance 0. */
    RF_UNDISTORT_OPTIMAL = 1,
    /* A fisheye to an ideal fisheye, cut to what the image fills. Other lenses as OPTIMAL. */
    RF_UNDISTORT_FISHEYE = 2,
    /* RF_UNDISTORT_FISHEYE just as gsplat's example loader does it, small errors included. */
    RF_UNDISTORT_GSPLAT = 3,
    /* RF_UNDISTORT_OPTIMAL just as splatfacto's loader rounds it. */
    RF_UNDISTORT_NERFSTUDIO = 4
} rf_undistortion;

typedef struct rf_view_options {
    size_t size;
    uint32_t downscale; /* 0 is 1 */
    uint32_t undistort;
    /* After resizing and undistorting: a rectangle at a random place, or as much as the view has. 0
     * for all. */
    uint32_t crop_width, crop_height;
    uint32_t in_order; /* non-zero: by index, not shuffled */
    uint32_t reserved;
    rf_undistortion undistortion; /* any but the first implies `undistort` */
    rf_layout layout;             /* of `color` and of layers */
    /* Of `color` and `alpha`: RF_SAMPLE_F32, or RF_SAMPLE_U8 for 0 to 255, with the arrays cast to
     * float * for the batch. */
    rf_sample_type sample_type;
    /* Non-zero: the stream has no order of its own, and gives the views that you request. Any rank
     * may request any chosen image. */
    uint32_t on_request;
    rf_resize resize;
} rf_view_options;

typedef struct rf_view_info {
    size_t size;
    /* Of just the pixels that come, after the world transform: K, pose, width and height. */
    rf_camera camera;
    rf_rect rect;   /* where they lie in the whole view */
    uint32_t image; /* the index in the store */
    uint32_t reserved;
} rf_view_info;

/* Opens a stream of views or crops, for splatting and mesh fitting. Each chosen image comes once in
 * each epoch, across all ranks together, in an order that does not depend on the budget. A view
 * that the budget cannot hold decoded is made piece by piece. What the budget leaves prefetches
 * further views or, if they all fit, keeps the compressed tiles of JPEG images. The rf_stream calls
 * work on it, except next and march. Both options may be NULL. */
RF_API rf_status rf_stream_open_views(rf_store *store, const rf_stream_options *options,
                                      const rf_view_options *views, rf_stream **stream);

/* As rf_stream_plan, for such a stream. */
RF_API rf_status rf_stream_plan_views(const rf_store *store, const rf_stream_options *options,
                                      const rf_view_options *views, rf_plan *plan);

/* Describes the next view, so that its arrays can be sized. Does not block. */
RF_API rf_status rf_stream_peek_view(const rf_stream *stream, rf_view_info *info);

/* Fills `batch` with that view. In all other ways it is as rf_stream_next. */
RF_API rf_status rf_stream_next_view(rf_stream *stream, const rf_batch *batch, void *cuda_stream);

/* Gives the views another size from the next one on, or for NULL their stored size. Any views that
 * were prefetched are decoded again, which takes milliseconds. Checkpoints do not hold the size. A
 * refused call changes nothing. */
RF_API rf_status rf_stream_resize_views(rf_stream *stream, const rf_resize *resize);

#define RF_MAX_REQUESTED_VIEWS 65536 /* that wait at one time */

/* For a stream with on_request: appends these images of the store to the views that come next, and
 * starts to fetch them. Does not block. With none waiting, peeking or taking a view is an error.
 * Positions count requests, and a seek can only drop some that wait. */
RF_API rf_status rf_stream_request_views(rf_stream *stream, const uint32_t *images, uint32_t count);

/* Makes this image the next view of such a stream. The requests before its own are dropped; if it
 * has none, all are, and it is requested. This also starts a stream again that has failed. */
RF_API rf_status rf_stream_select_view(rf_stream *stream, uint32_t image);

typedef struct rf_view_request {
    size_t size;
    rf_device device;
    uint32_t downscale, undistort; /* as in rf_view_options */
    uint32_t reserved;
    rf_rect rect; /* after resizing and undistorting; all zeros for the whole view */
    const double *world_transform; /* as in rf_stream_options */
    rf_background background;      /* not a random one */
    /* In place of the stored camera, as in rf_stream_set_cameras; or NULL. */
    const rf_camera *camera;
    rf_undistortion undistortion; /* these are as in rf_view_options too */
    rf_layout layout;
    rf_sample_type sample_type;
    uint32_t reserved2;
    rf_resize resize;
    const char *const *layers; /* as in rf_stream_options */
    uint32_t layer_count;
    uint32_t reserved3;
} rf_view_request;

/* Describes what rf_store_view_rays would give. */
RF_API rf_status rf_store_view_info(const rf_store *store, uint32_t index,
                                    const rf_view_request *request, rf_view_info *info);

/* Fills `batch` with the rays and true pixels of one stored view, for evaluation. It needs no
 * stream, so another thread may call it while training runs. To decode a JPEG image on the device,
 * it borrows about 32 MiB there until it returns; if there is none to spare, the host decodes the
 * same pixels. Blocks. `request` may be NULL. */
RF_API rf_status rf_store_view_rays(const rf_store *store, uint32_t index,
                                    const rf_view_request *request, const rf_batch *batch,
                                    void *cuda_stream);

/* The same for any camera, for a viewer. Only the fields that follow from a camera are
 * written, and `mask`. Queues a kernel and returns. */
RF_API rf_status rf_camera_rays(const rf_camera *camera, const rf_view_request *request,
                                const rf_batch *batch, void *cuda_stream);

/* A resize of an image that is in no store, as for storing it. It gives the camera and the pixels
 * of a view of that size. `image` describes `pixels`, and needs no name. `resized` has your arrays
 * on the host, for the size that rf_camera_resize gives; those that are NULL in either are skipped.
 * The mask comes as 0 or 255, and unknown depth as 0. A NaN or an infinity spreads to every pixel
 * that is made from it. */
RF_API rf_status rf_camera_resize(const rf_camera *camera, const rf_resize *resize,
                                  rf_camera *resized);
RF_API rf_status rf_pixels_resize(const rf_image *image, const rf_pixels *pixels,
                                  const rf_resize *resize, const rf_pixels *resized);

/* Cameras on a device, 128 bytes each, for trainers that choose pixels themselves. */
typedef struct rf_rig rf_rig;

RF_API rf_status rf_rig_open(rf_device device, const rf_camera *cameras, uint32_t count,
                             const double *world_transform, rf_rig **rig);
RF_API void rf_rig_close(rf_rig *rig);

/* Reads `image`, an index into the rig's cameras, and `pixel` from the first `count` rows of the
 * batch. Writes origin, direction, pixel_area and direction_norm; zeros for an index past the
 * cameras. Queues a kernel and returns. Threads may share a rig. */
RF_API rf_status rf_rig_rays(const rf_rig *rig, size_t count, const rf_batch *batch,
                             void *cuda_stream);

/* ---- Occupancy grids ------------------------------------------------------------------------ */

/* Which cells of a box hold matter, as in nerfacc's OccGridEstimator. Level i is the box scaled by
 * 2^i about its centre, and the finest level that holds a point decides. A new grid is full.
 *
 * Calls that take a const grid may run on several threads and CUDA streams at once. Order the
 * others against them as you would writes to an array of your own. */
typedef struct rf_grid rf_grid;

#define RF_MAX_GRID_LEVELS 16
#define RF_MAX_GRID_SIDE 8192
#define RF_MAX_GRID_CELLS ((uint64_t)1 << 32) /* in all levels together */

typedef struct rf_grid_options {
    size_t size;
    rf_device device;
    rf_box box;
    uint32_t resolution[3]; /* 0 is 128 */
    uint32_t levels;        /* 0 is 1 */
    /* Non-zero: keep no densities, so that a cell takes two bits and not 4.6 bytes. Such a grid is
     * filled by import, and cannot be updated. */
    uint32_t bits_only;
} rf_grid_options;

typedef struct rf_grid_info {
    size_t size;
    uint64_t device_bytes;
    uint64_t saved_bytes; /* what rf_grid_save writes */
    uint64_t cell_count;  /* in all levels */
    uint64_t occupied_cells;
    uint64_t unseen_cells;
    uint64_t invalid_densities; /* NaN or infinite ones, in updates and imports */
    double mean_value;          /* of the cells that are not unseen */
} rf_grid_info;

/* The sizes of a grid before it is made; the other figures are zero. */
RF_API rf_status rf_grid_plan(const rf_grid_options *options, rf_grid_info *info);

/* Allocates all that the grid will need. */
RF_API rf_status rf_grid_open(const rf_grid_options *options, rf_grid **grid);
RF_API void rf_grid_close(rf_grid *grid);

/* Counts the cells. Blocks. */
RF_API rf_status rf_grid_get_info(rf_grid *grid, rf_grid_info *info, void *cuda_stream);

/* Empties the cells that none of the cameras sees, and keeps updates from proposing or filling
 * them. A cell that any pixel looks through is never marked. Replaces earlier marks, and allocates
 * nothing. `cameras` is on the host; `world_transform` is as in rf_stream_options. */
RF_API rf_status rf_grid_mark_unseen(rf_grid *grid, const rf_camera *cameras, uint32_t count,
                                     const double *world_transform, void *cuda_stream);

typedef struct rf_grid_update_options {
    size_t size;
    uint64_t training_step; /* with the seed, it decides the points */
    uint64_t seed;
    uint32_t warmup_steps; /* before this step, every cell is proposed; 0 is 256 */
    float step_size;       /* densities are multiplied by it; 0 is 1 */
    float decay;           /* 0 is 0.95 */
    float threshold;       /* 0 is 0.01 */
} rf_grid_update_options;

/* An update, which nerfacc makes every 16 training steps:
 *
 *     rf_grid_begin_update(grid, &options, &total, cuda_stream);
 *     for (first = 0; first < total; first += count) {   // in pieces of any size
 *         rf_grid_get_points(grid, first, count, points, cuda_stream);
 *         ... evaluate your model's density at the points ...
 *         rf_grid_put_densities(grid, first, count, densities, cuda_stream);
 *     }
 *     rf_grid_end_update(grid, cuda_stream);
 *
 * After the warm-up it proposes, in each level, a random quarter of the cells and up to as many
 * occupied ones: one random point in each. A proposed cell's value becomes max(decay * value,
 * density * step_size), where a NaN or infinite density is counted and taken as 0. In the end a
 * cell is occupied if its value is above min(mean value, threshold). Give each density once.
 * Begin and end block; `points` [count][3] and `densities` [count] are on the device. */
RF_API rf_status rf_grid_begin_update(rf_grid *grid, const rf_grid_update_options *options,
                                      uint64_t *point_count, void *cuda_stream);
RF_API rf_status rf_grid_get_points(const rf_grid *grid, uint64_t first, size_t count,
                                    float *points, void *cuda_stream);
RF_API rf_status rf_grid_put_densities(rf_grid *grid, uint64_t first, size_t count,
                                       const float *densities, void *cuda_stream);
RF_API rf_status rf_grid_end_update(rf_grid *grid, void *cuda_stream);

/* nerfacc's `binaries` (one byte a cell) and `occs` (the values, -1 for an unseen cell), on the
 * device, both [levels][x][y][z]. Either may be NULL; a bits_only grid has no values. Unseen cells
 * stay empty. */
RF_API rf_status rf_grid_import(rf_grid *grid, const uint8_t *binaries, const float *values,
                                void *cuda_stream);
RF_API rf_status rf_grid_export(const rf_grid *grid, uint8_t *binaries, float *values,
                                void *cuda_stream);

/* A grid's whole state, as saved_bytes plain bytes on the host. It may be restored on any device,
 * into a grid with the same box, resolution, levels and bits_only. Both block. */
RF_API rf_status rf_grid_save(const rf_grid *grid, void *saved, size_t bytes, void *cuda_stream);
RF_API rf_status rf_grid_restore(rf_grid *grid, const void *saved, size_t bytes, void *cuda_stream);

/* ---- Marching ------------------------------------------------------------------------------- */

/* Rays on the device, from a batch or of your own. Distances count in lengths of `direction`. */
typedef struct rf_rays {
    size_t size;
    const float *origin;    /* [count][3] */
    const float *direction; /* [count][3] */
    const float *near;      /* [count], optional: no ray starts sooner */
    const float *far;       /* [count], optional: no ray ends later */
    size_t count;
    size_t first;          /* rows before this one are passed over */
    uint64_t first_number; /* the number of row 0, which keys its jitter */
} rf_rays;

/* Where each ray, from distance 0 on, enters and leaves a box. Both are 0 for a ray that misses it
 * or is invalid. `enter` and `leave` are [count] on the device. Queues a kernel and returns. */
RF_API rf_status rf_intersect_box(rf_device device, const rf_rays *rays, const rf_box *box,
                                  float *enter, float *leave, void *cuda_stream);

/* From `near` on, a ray is cut into intervals of max(step_size, distance * cone_angle). Those whose
 * midpoint is in an occupied cell are its samples. They are the ones that nerfacc 0.5.3 gives, up
 * to rounding at the faces of cells. */
typedef struct rf_march_options {
    size_t size;
    float step_size;  /* required */
    float cone_angle; /* 0, or from 1e-5 to 1 */
    float near;
    float far; /* 0 is 1e10 */
    /* Non-zero: each ray starts up to one step later, by its number and the seed. */
    uint32_t jitter;
    uint32_t reserved;
    uint64_t seed;
} rf_march_options;

/* Arrays on the device for packed samples: ray by ray, and near to far within a ray. They are
 * yours, and NULL ones are skipped. Nothing is ever written past `capacity`. */
typedef struct rf_samples {
    size_t size;
    size_t capacity;
    int64_t *ray_index;   /* [capacity], the ray's row */
    float *t_start;       /* [capacity] */
    float *t_end;         /* [capacity] */
    float *position;      /* [capacity][3], the midpoint */
    int64_t *packed_info; /* [rows][2]: at a fitted ray's row, its first sample and their number */
} rf_samples;

#define RF_MAX_MARCH_RAYS (1 << 24)
#define RF_MAX_RAY_SAMPLES (1 << 24)

typedef struct rf_march_result {
    size_t size;
    uint64_t ray_count; /* the rays that fitted, each with all of its samples */
    uint64_t sample_count;
    /* Fitted rays that gave no samples because they hold NaN or infinity, have a zero direction,
     * or would have a sample 2^23 or more steps from their origin, where floats no longer tell
     * steps apart. */
    uint64_t invalid_rays;
} rf_march_result;

/* Working memory for marching up to `max_rays` rays in one call, allocated at open. */
typedef struct rf_marcher rf_marcher;

RF_API uint64_t rf_marcher_bytes(size_t max_rays);
RF_API rf_status rf_marcher_open(rf_device device, size_t max_rays, rf_marcher **marcher);
RF_API void rf_marcher_close(rf_marcher *marcher);

/* Marches rays from rays->first on, for as long as they fit the samples and the marcher. Add
 * result->ray_count to rays->first and call again for the rest. If the very first ray alone does
 * not fit, the call fails with RF_ERROR_BUDGET. Blocks, to read back the counts. */
RF_API rf_status rf_march(rf_marcher *marcher, const rf_grid *grid, const rf_rays *rays,
                          const rf_march_options *options, const rf_samples *samples,
                          rf_march_result *result, void *cuda_stream);

/* Fills the samples straight from a stream: takes as many of its next rays as fit, at most the
 * marcher's max_rays, and advances the stream by just those. So the ray count follows the grid, no
 * ray is dropped, and resume stays exact. `batch` needs origin and direction, and room for
 * max_rays; its rows past result->ray_count are undefined. Jitter is keyed by the rays' numbers in
 * the stream. It blocks to read back the counts, usually once. It refuses a stream of patches,
 * which it would cut. */
RF_API rf_status rf_stream_march(rf_stream *stream, rf_marcher *marcher, const rf_grid *grid,
                                 const rf_march_options *options, const rf_batch *batch,
                                 const rf_samples *samples, rf_march_result *result,
                                 void *cuda_stream);

#ifdef __cplusplus
}
#endif

#endif
