/* Reads the header of a layer's file, and works out the shape that the store will give it. */
#ifndef PACKIMAGES_CHECK_LAYER_H
#define PACKIMAGES_CHECK_LAYER_H

#include "dataset.h"

/* The frame's camera must have its stored size already. A problem rejects the frame. */
void check_layer(const pack_options *options, frame *view, layer_file *layer);

#endif
