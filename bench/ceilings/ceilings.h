/* How fast each stage of the pipeline can go by itself, in bytes a second unless it says so. */
#ifndef RAYFEED_BENCH_CEILINGS_H
#define RAYFEED_BENCH_CEILINGS_H

#include <rayfeed.h>

/* Direct reads begin and end on multiples of this. */
enum { DISK_BLOCK_BYTES = 4096 };

typedef struct store_file {
    const char *path;
    uint64_t bytes;
} store_file;

/* Deep-queued random reads of `read_bytes` each, made in the way that `method` reports. */
int measure_disk(store_file file, const rf_stream_stats *method, uint32_t threads,
                 uint32_t read_bytes, double seconds, double *rate);

/* Decompresses frames from all over the store, and counts their compressed bytes. */
int measure_zstd(store_file file, uint32_t threads, double seconds, double *rate);

/* Pixels a second from the device's JPEG decoder, with tiles from the page cache. NaN for a store
 * without JPEG blocks. */
int measure_decoding(store_file file, rf_device device, uint32_t threads, double seconds,
                     double *rate);

/* Large copies from page-locked memory to a GPU. NaN where there is no such memory. */
int measure_upload(rf_device device, double seconds, double *rate);

#endif
