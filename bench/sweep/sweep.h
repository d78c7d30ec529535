/* rayfeed-bench STORE: a row for each budget and batch size, and the machine's ceilings. */
#ifndef RAYFEED_BENCH_SWEEP_H
#define RAYFEED_BENCH_SWEEP_H

#include "ceilings/ceilings.h"
#include "sweep/demand.h"

typedef struct sweep {
    settings asked;
    rf_device_info device; /* once the memory has been taken away */
    uint64_t taken_bytes;
    store_file file;
    jpeg_part jpeg;
    row *rows;
    size_t row_count;
    double zstd_bytes_per_second, upload_bytes_per_second, decoded_pixels_per_second;
} sweep;

int sweep_command(int argc, char **argv);

#endif
