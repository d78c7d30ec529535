/* A run of visits that one worker takes on: one batch of reads, of copies and of kernel tasks.
 *
 * CUDA's calls take one lock, so each that a worker makes holds up a trainer that is launching
 * kernels, and the first after a pause takes five times as long as the next. A stream of views
 * that is well ahead of its consumer therefore works in rare, long jobs of several views. */
#ifndef RF_STREAM_PREFETCH_JOB_H
#define RF_STREAM_PREFETCH_JOB_H

#include "stream/kind.h"
#include "stream/prefetch/layer_window.h"
#include "stream/prefetch/reader.h"
#include "stream/prefetch/window.h"

#define RF_JOB_READS (RF_READS_IN_FLIGHT / 2)
#define RF_JOB_READS_WITHOUT_LAYERS 32
#define RF_JOB_LAUNCHES 4 /* of a long job; any other has one */
#define RF_JOB_SOURCES (RF_JOB_LAUNCHES * RF_MOST_TILE_TASKS)

/* What bounds a job, besides RF_JOB_SOURCES. */
typedef struct rf_job_limits {
    rf_item_shape item;
    size_t read_bytes;   /* the buffer that it reads into */
    size_t staged_bytes; /* of items, that the host writes */
    size_t upload_bytes; /* of device parts */
    size_t layer_bytes;  /* of items, for the ring's second array */
    uint32_t read_count;
} rf_job_limits;

RF_SHARED bool rf_takes_long_jobs(const rf_selection *selection) {
    return selection->kind->gives == RF_GIVES_VIEWS && selection->largest_device_part &&
           !selection->layers.count;
}

/* Any one visit fits within them. */
rf_job_limits rf_job_limits_for(const rf_selection *selection, rf_item_shape item);

typedef struct rf_job_visit {
    rf_visit visit;
    uint32_t first_source, source_count;
    uint32_t reads_end; /* it needs the job's reads before this one */
    size_t first_staged_byte;
    rf_layer_sources layers;
} rf_job_visit;

/* Its items follow each other in the ring, and no visit wraps around the end. */
typedef struct rf_job {
    rf_job_limits limits;
    uint8_t *buffer; /* for the reads */

    bool may_be_long;
    bool keeps_layers; /* it only fills the layer window, and its visits have no items */
    rf_progress begin;
    uint32_t visit_count, source_count, read_count, layer_source_count;
    size_t staged_bytes, upload_bytes, layer_bytes;
    rf_job_visit visits[RF_JOB_SOURCES];
    rf_source sources[RF_JOB_SOURCES];
    rf_fetch fetches[RF_JOB_SOURCES];
    rf_read reads[RF_JOB_READS];
    const uint8_t *layer_sources[RF_JOB_READS];
} rf_job;

typedef struct rf_windows {
    rf_window *tiles;
    rf_layer_window *layers;
} rf_windows;

/* Fills a job with the feed's next visits, up to item `end`, and moves the feed past them. It gets
 * none if the feed has none yet, or if the first has to wait until more is `done`. */
void rf_job_fill(rf_job *job, rf_feed *feed, uint64_t end, rf_windows windows, rf_progress done,
                 const rf_reader *reader);

/* Fills a job with the next tiles for the layer window, which must have work. */
void rf_job_fill_with_layers(rf_job *job, const rf_selection *selection, rf_layer_window *window,
                             rf_progress done, const rf_reader *reader);

size_t rf_job_read_bytes(const rf_job *job);

#endif
