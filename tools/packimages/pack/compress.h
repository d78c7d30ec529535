/* Turns checked frames into compressed images, on all threads and in bounded memory. */
#ifndef PACKIMAGES_COMPRESS_H
#define PACKIMAGES_COMPRESS_H

#include "dataset.h"

typedef struct compression {
    const char *activity; /* for the line of progress */
    size_t every;         /* takes the first good frame of so many */
    /* Optional: images that it has already are not decoded, and all are appended to it. */
    rf_writer *writer;

    /* Of the frames that came through. */
    uint32_t images, reused_images;
    uint64_t pixels, bytes;
} compression;

/* A frame with a damaged file is reported and becomes bad, and the others are still compressed.
 * Returns whether the dataset can be packed. */
bool compress_frames(dataset *set, compression *work);

#endif
