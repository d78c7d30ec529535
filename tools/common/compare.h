/* Orders for qsort and bsearch. */
#ifndef RAYFEED_CLI_COMPARE_H
#define RAYFEED_CLI_COMPARE_H

#include <string.h>
#include <strings.h>

static inline int compare_doubles(const void *left, const void *right) {
    const double *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* These two are for arrays of `char *`. */
static inline int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static inline int compare_names_in_any_case(const void *left, const void *right) {
    return strcasecmp(*(char *const *)left, *(char *const *)right);
}

#endif
