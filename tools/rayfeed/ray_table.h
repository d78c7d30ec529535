/* Batches of rays on their way from a stream into a NumPy record array. */
#ifndef RAYFEED_RAY_TABLE_H
#define RAYFEED_RAY_TABLE_H

#include "files.h"

#include <rayfeed.h>

/* The columns that are written only on request. */
typedef struct extra_columns {
    uint32_t fields; /* RF_FIELD_DEPTH, RF_FIELD_TIME and RF_FIELD_IMAGE_NUMBER */
    rf_layer layers[RF_MAX_STREAM_LAYERS];
    size_t layer_count;
} extra_columns;

/* Writes the header, and then so many of the stream's rays, taken `batch_rays` at a time. */
int write_ray_table(cli_output *output, rf_stream *stream, const extra_columns *extras,
                    uint64_t ray_count, size_t batch_rays);

#endif
