/* One thread's reads of a store, through io_uring or pread, direct or buffered. */
#ifndef RF_STREAM_PREFETCH_READER_H
#define RF_STREAM_PREFETCH_READER_H

#include <liburing.h>

#include "base/file.h"
#include "store/store.h"

#define RF_READS_IN_FLIGHT 80

typedef struct rf_io_method {
    bool uring, direct;
} rf_io_method;

/* Tries real reads, the best method first, since systems refuse them in many different ways. */
rf_status rf_io_method_choose(const rf_store *store, const rf_stream_options *options,
                              rf_io_method *method);

typedef struct rf_read {
    uint8_t *buffer;
    uint64_t offset;
    uint32_t bytes;  /* the extent, widened to whole blocks for direct reads */
    uint32_t needed; /* where the extent ends in the buffer */
    uint32_t filled;
    bool in_flight;
    int result; /* of the latest attempt: a length, or minus an errno value */
} rf_read;

typedef struct rf_reader {
    const rf_store *store;
    rf_io_method method;
    struct io_uring ring;
    uint32_t in_flight;
} rf_reader;

/* Call it only on a thread of the library's own: after an io_uring is closed, the kernel interrupts
 * the thread that opened it, whose next epoll_wait or the like would fail with EINTR. */
rf_status rf_reader_open(rf_reader *reader, const rf_store *store, rf_io_method method);

/* Waits for reads in flight, so that their buffers may then be freed. */
void rf_reader_close(rf_reader *reader);

/* The read of an extent. `buffer` must follow the previous read's, or start a memory page. */
rf_read rf_read_of(const rf_reader *reader, rf_file_extent extent, uint8_t *buffer);

/* Starts reads. They must stay where they are until they are finished or the reader is closed. */
rf_status rf_reader_start(rf_reader *reader, rf_read *reads, size_t count);
rf_status rf_reader_finish(rf_reader *reader, rf_read *read);

#endif
