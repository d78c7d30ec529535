/* A run of visits that one worker takes on: one batch of reads, of copies and of kernel tasks. */
#ifndef RF_STREAM_PREFETCH_JOB_H
#define RF_STREAM_PREFETCH_JOB_H

#include "stream/kind.h"
#include "stream/prefetch/reader.h"
#include "stream/prefetch/window.h"

#define RF_JOB_READS (RF_READS_IN_FLIGHT / 2)
#define RF_JOB_SOURCES RF_MOST_TILE_TASKS

/* What bounds a job, besides those two counts. */
typedef struct rf_job_limits {
    rf_item_shape item;
    size_t read_bytes;   /* the buffer that it reads into */
    size_t staged_bytes; /* of items, that the host writes */
    size_t upload_bytes; /* of device parts */
} rf_job_limits;

/* Any one visit fits within them. */
rf_job_limits rf_job_limits_for(const rf_selection *selection, rf_item_shape item);

typedef struct rf_job_visit {
    rf_visit visit;
    uint32_t first_source, source_count;
    uint32_t reads_end; /* it needs the job's reads before this one */
    size_t first_staged_byte;
} rf_job_visit;

/* Its items lie end to end in the ring. */
typedef struct rf_job {
    rf_job_limits limits;
    uint8_t *buffer; /* for the reads */

    rf_progress begin;
    uint32_t visit_count, source_count, read_count;
    size_t staged_bytes, upload_bytes;
    rf_job_visit visits[RF_JOB_SOURCES];
    rf_source sources[RF_JOB_SOURCES];
    rf_fetch fetches[RF_JOB_SOURCES];
    rf_read reads[RF_JOB_READS];
} rf_job;

/* Fills a job with the feed's next visits, up to item `end`, and moves the feed past them. It gets
 * none if the feed has none yet, or if the first has to wait until more is `done`. */
void rf_job_fill(rf_job *job, rf_feed *feed, uint64_t end, rf_window *window, rf_progress done,
                 const rf_reader *reader);

size_t rf_job_read_bytes(const rf_job *job);

#endif
