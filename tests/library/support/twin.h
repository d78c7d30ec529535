/* A JPEG capture beside the store that the levels codec makes of the same pixels. */
#ifndef TESTS_TWIN_H
#define TESTS_TWIN_H

#include "capture.h"

test_capture make_levels_twin(const char *path, const test_capture *jpeg);

/* Where the middle of an image's stored bytes lies in the file. */
uint64_t middle_of_image(const test_capture *capture, uint32_t index);

#endif
