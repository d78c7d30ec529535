/* Keeps count of the pixels that a stream has given, and checks the value of each. */
#ifndef TESTS_CENSUS_H
#define TESTS_CENSUS_H

#include "rays.h"

typedef struct {
    const test_capture *capture;
    uint8_t **seen; /* [image][y * width + x] */
} pixel_census;

/* Colour, alpha and depth must be those of the ray's own image and pixel. */
void assert_true_values(const test_capture *capture, const ray_list *rays);

pixel_census begin_census(const test_capture *capture);

/* Both fail at a wrong value, and at a pixel that has come before. The second draws the rays. */
void count_listed_rays(pixel_census *census, const ray_list *rays);
void count_rays(pixel_census *census, rf_stream *stream, size_t count);

/* The pixels seen must be just those that the options choose. */
void assert_census_complete(const pixel_census *census, const rf_stream_options *options);
void free_census(pixel_census *census);

/* The stream's next epoch_rays rays must be each chosen pixel, once. */
void assert_exact_epoch(const test_capture *capture, const rf_stream_options *options,
                        rf_stream *stream);

#endif
