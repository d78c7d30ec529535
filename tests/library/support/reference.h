/* A cmocka group fixture for suites that compare streams with one known sequence of rays. */
#ifndef TESTS_REFERENCE_H
#define TESTS_REFERENCE_H

#include "rays.h"

/* The streaming capture as the CPU gives it with small_options(), to midway through epoch 1. */
extern struct reference_run {
    test_capture capture;
    rf_plan plan;
    ray_list rays;
} reference;

int make_reference(void **state);
int free_reference(void **state);

#endif
