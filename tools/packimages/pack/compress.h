/* Turns checked frames into compressed images, on all threads and in bounded memory. */
#ifndef PACKIMAGES_COMPRESS_H
#define PACKIMAGES_COMPRESS_H

#include "dataset.h"

typedef struct compression {
    const char *activity; /* for the line of progress */
    const bool *chosen;   /* a flag for each frame; NULL for all good ones */
    /* Optional: images that it has already are not decoded, and all are appended to it. */
    rf_writer *writer;

    /* Of the frames that came through. */
    uint32_t images, reused_images;
} compression;

/* A frame with a damaged file is reported and becomes bad, and the others are still compressed.
 * Returns whether the dataset can be packed. */
bool compress_frames(dataset *set, compression *work);

#endif
