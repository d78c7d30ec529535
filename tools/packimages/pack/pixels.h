/* A checked frame's planes as the store takes them. Any thread may load its own frame. */
#ifndef PACKIMAGES_PIXELS_H
#define PACKIMAGES_PIXELS_H

#include "dataset.h"

typedef struct frame_pixels {
    rf_pixels planes; /* of the size and kind that the frame's `image` states */
    char *warning;
    char *error; /* not the frame's fault, so no case for --skip-bad */
} frame_pixels;

/* On failure these either reject the frame or set `error`. The first loads only `planes.mask`,
 * which stays NULL without a mask; the second loads the rest. */
bool load_mask(const pack_options *options, frame *view, frame_pixels *pixels);
bool load_color_and_depth(const pack_options *options, frame *view, frame_pixels *pixels);

void frame_pixels_free(frame_pixels *pixels);

/* A hash, never 0, of all that decides what load_color_and_depth gives: the files' contents and
 * how they are treated. It reads the files without decoding. On failure it rejects the frame. */
bool source_tag(const pack_options *options, frame *view, uint64_t *tag);

/* A bound on the memory for loading the frame, and for one encoded copy of its planes. */
uint64_t loading_bytes(const pack_options *options, const frame *view);

#endif
