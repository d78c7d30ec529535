/* What one ray of a row asks of each stage of the pipeline. */
#ifndef RAYFEED_BENCH_DEMAND_H
#define RAYFEED_BENCH_DEMAND_H

#include "sweep/row.h"

/* How much of a store has the JPEG codec. */
typedef struct jpeg_part {
    double pixel_share, byte_share;
    double bytes_per_pixel;
} jpeg_part;

jpeg_part jpeg_part_of(const rf_store *store);

/* NaN is a figure that is not known. */
typedef struct demand {
    double read_bytes, reads;
    double zstd_bytes;     /* that the host decompresses */
    double decoded_pixels; /* of JPEG tiles, by kernels */
    double upload_bytes;
} demand;

demand demand_of(const settings *asked, const jpeg_part *jpeg, const row *result);

/* Whether a row's stream reads its tiles in bursts, as it fills a window with them. */
bool has_window(const row *result);

#endif
