#ifndef PACKIMAGES_OPTIONS_H
#define PACKIMAGES_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* The command line. Options that were not given are zero, but for `threads`. */
typedef struct pack_options {
    const char *dataset;
    const char *output;
    const char *images;
    uint32_t threads;
    uint32_t test_every;
    bool skip_bad;
} pack_options;

#endif
