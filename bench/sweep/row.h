/* The figures for one budget with one batch size. Those that were not measured are NaN. */
#ifndef RAYFEED_BENCH_ROW_H
#define RAYFEED_BENCH_ROW_H

#include "sweep/rate.h"
#include "sweep/trainer.h"

typedef struct row {
    const budget *budget;
    uint32_t batch_rays;
    rf_plan plan;
    rf_stream_stats stats;

    double first_batch_seconds;
    double baseline_host_bytes, peak_host_bytes, peak_vram_bytes;
    rate rate;
    full_ring full;
    paced_run paced;
    double disk_bytes_per_read, disk_bytes_per_second;
} row;

rf_stream_options options_with_budget(const settings *asked, const budget *size);

/* Opens the store and a stream afresh. The row's stretches are to be freed, even after a failure.
 */
int measure_row(const settings *asked, const budget *size, uint32_t batch_rays, row *result);

#endif
