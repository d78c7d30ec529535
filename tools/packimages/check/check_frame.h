#ifndef PACKIMAGES_CHECK_FRAME_H
#define PACKIMAGES_CHECK_FRAME_H

#include "dataset.h"

/* Reads the headers of a located frame's files, and either rejects the frame or makes its `image`
 * describe what the store will hold. Any thread may check its own frame. */
void check_frame(const pack_options *options, frame *view);

#endif
