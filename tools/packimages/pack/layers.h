/* A checked frame's layers, from their files into its encoded image. */
#ifndef PACKIMAGES_PACK_LAYERS_H
#define PACKIMAGES_PACK_LAYERS_H

#include "pixels.h"

/* Decodes only those that `writer`, which may be NULL, does not have already. It fails as the
 * loaders of pixels do. */
bool add_layers(const pack_options *options, const rf_writer *writer, frame *view,
                frame_pixels *pixels, rf_encoded_image *encoded);

/* Adds a line for each layer to the summary. */
void note_layers(dataset *set);

#endif
