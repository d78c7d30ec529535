/* A checked frame's planes as the store takes them. Any thread may load its own frame. */
#ifndef PACKIMAGES_PIXELS_H
#define PACKIMAGES_PIXELS_H

#include "dataset.h"

typedef struct frame_pixels {
    rf_pixels planes; /* of the size and kind that the frame's `image` states */
    uint8_t *jpeg;    /* the whole file, in place of `planes.color` */
    size_t jpeg_bytes;
    char *warning;
    char *error; /* not the frame's fault, so no case for --skip-bad */
} frame_pixels;

/* On failure each of these either rejects the frame or sets `error`. A plane that the frame lacks
 * stays NULL. */
bool load_mask(const pack_options *options, frame *view, frame_pixels *pixels);
bool load_color_and_depth(const pack_options *options, frame *view, frame_pixels *pixels);

/* For a frame that is passed as a JPEG file, these two take the place of load_color_and_depth. */
bool load_jpeg(const pack_options *options, frame *view, frame_pixels *pixels);
bool load_alpha_and_depth(const pack_options *options, frame *view, frame_pixels *pixels);

/* At its stored size, with its axes as in the file. The caller frees the samples in any case. */
bool load_layer(const pack_options *options, frame *view, const layer_file *layer,
                frame_pixels *pixels, void **samples);

/* Decodes the frame's image only to learn whether it is damaged, and fails as the loaders do. */
bool color_decodes(const pack_options *options, frame *view, frame_pixels *pixels);

void frame_pixels_free(frame_pixels *pixels);

/* A hash, never 0, of all that decides how colour, alpha and depth are stored: the files' contents
 * and how they are treated. It reads the files, but for a JPEG that `loaded` holds, and does not
 * decode them. On failure it rejects the frame. */
bool source_tag(const pack_options *options, frame *view, const frame_pixels *loaded,
                uint64_t *tag);

/* The same for one layer. */
bool layer_source_tag(const pack_options *options, frame *view, const layer_file *layer,
                      uint64_t *tag);

/* A bound on the memory for loading the frame, and for one encoded copy of its planes. */
uint64_t loading_bytes(const pack_options *options, const frame *view);

#endif
