/* Which of an EXR's named channels a role takes, and in what order. */
#ifndef PACKIMAGES_EXR_CHANNELS_H
#define PACKIMAGES_EXR_CHANNELS_H

#include "decoder.h"
#include "exr_library.h"

/* Moves them to the front of the layout's list, and returns their number. That is 3 for depth that
 * is saved as grey in R, G and B. If the file does not settle the choice, it sets the message and
 * returns 0. */
size_t exr_choose_channels(exr_layout *layout, image_file *image);

#endif
