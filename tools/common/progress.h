/* One line of progress on standard error, if that is a terminal. */
#ifndef RAYFEED_CLI_PROGRESS_H
#define RAYFEED_CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct progress {
    const char *activity;
    size_t images, images_done;
    uint64_t work, work_done; /* in any unit; the time left follows from it */
    double started, next_draw;
    bool on_terminal, drawn;
} progress;

progress progress_start(const char *activity, size_t images, uint64_t work);

/* Counts one image. */
void progress_advance(progress *bar, uint64_t work);

/* Replaces the line with `text`, for a step whose length is not known. */
void progress_say(progress *bar, const char *text);

/* Erases the line, as is needed before any other output. */
void progress_clear(progress *bar);

#endif
