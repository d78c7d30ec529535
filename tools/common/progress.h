/* Counts images on the status line, with the time that is left. */
#ifndef RAYFEED_CLI_PROGRESS_H
#define RAYFEED_CLI_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

typedef struct progress {
    const char *activity;
    size_t images, images_done;
    uint64_t work, work_done; /* in any unit; the time left follows from it */
    double started, next_draw;
} progress;

progress progress_start(const char *activity, size_t images, uint64_t work);

/* Counts one image. */
void progress_advance(progress *bar, uint64_t work);

#endif
