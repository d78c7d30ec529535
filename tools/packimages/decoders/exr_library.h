/* OpenEXR's C++ interface, for C. Its own C interface for floats of 32 bits came with release 3.1,
 * which Ubuntu 22.04 lacks. */
#ifndef PACKIMAGES_EXR_LIBRARY_H
#define PACKIMAGES_EXR_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A file starts with a signature, a number that holds its version and flags, and its header. */
enum { EXR_VERSION_OFFSET = 4, EXR_HEADER_OFFSET = 8 };

enum { EXR_NAME_BYTES = 256, EXR_CAUSE_BYTES = 200 };

/* The numbers are the file format's. */
typedef enum exr_type { EXR_UINT = 0, EXR_HALF = 1, EXR_FLOAT = 2 } exr_type;

typedef struct exr_channel {
    char name[EXR_NAME_BYTES];
    exr_type type;
    bool subsampled;
} exr_channel;

/* Both corners are inside it. */
typedef struct exr_window {
    int32_t left, top, right, bottom;
} exr_window;

typedef struct exr_layout {
    exr_window data, display;
    uint32_t tile_width, tile_height; /* 0 in a file of scan lines */
    size_t channel_count;
    exr_channel *channels; /* the caller frees them, even after failure */
} exr_layout;

/* On failure these two put the library's words into `cause`, and errno tells if memory ran out. */
bool exr_read_layout(FILE *file, uint64_t file_bytes, int version, exr_layout *layout,
                     char cause[EXR_CAUSE_BYTES]);

/* Interleaves the first `count` of the layout's channels, as samples of the given type. */
bool exr_read_pixels(FILE *file, const exr_layout *layout, size_t count, exr_type type,
                     void *pixels, char cause[EXR_CAUSE_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
