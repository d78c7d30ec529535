#include "stream/prefetch/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/host.h"

/* The most retries of a call that fails with EINTR, EAGAIN or EBUSY. The last two wait 1 ms. */
#define MOST_RETRIES 1000

static int file_of(const rf_reader *reader) {
    return reader->method.direct ? reader->store->direct_fd : reader->store->fd;
}

static uint32_t block_bytes(const rf_reader *reader) {
    return reader->method.direct ? reader->store->block_bytes : 1;
}

static bool should_repeat(int number, int *attempts) {
    if ((number != EINTR && number != EAGAIN && number != EBUSY) || ++*attempts > MOST_RETRIES)
        return false;
    if (number != EINTR)
        (void)usleep(1000);
    return true;
}

static rf_status uring_failed(const rf_reader *reader, int number) {
    return RF_FAIL(RF_ERROR_IO, "%s: io_uring failed: %s; allow it, or choose pread",
                   reader->store->path, rf_errno_text(number));
}

rf_status rf_reader_open(rf_reader *reader, const rf_store *store, rf_io_method method) {
    *reader = (rf_reader){.store = store, .method = {.direct = method.direct}};
    if (!method.uring)
        return RF_OK;
    const int result = io_uring_queue_init(RF_READS_IN_FLIGHT, &reader->ring, 0);
    if (result < 0)
        return uring_failed(reader, -result);
    (void)io_uring_ring_dontfork(&reader->ring);
    reader->method.uring = true;
    return RF_OK;
}

/* Waits for one read to come back, whichever it is. Returns an errno value. */
static int reap(rf_reader *reader) {
    struct io_uring_cqe *completion;
    int result, attempts = 0;
    while ((result = io_uring_wait_cqe(&reader->ring, &completion)) < 0)
        if (!should_repeat(-result, &attempts))
            return -result;
    rf_read *read = io_uring_cqe_get_data(completion);
    read->result = completion->res;
    read->in_flight = false;
    reader->in_flight--;
    io_uring_cqe_seen(&reader->ring, completion);
    return 0;
}

void rf_reader_close(rf_reader *reader) {
    if (!reader->method.uring)
        return;
    while (reader->in_flight && reap(reader) == 0)
        continue;
    io_uring_queue_exit(&reader->ring);
    reader->method.uring = false;
}

rf_read rf_read_of(const rf_reader *reader, rf_file_extent extent, uint8_t *buffer) {
    const uint32_t lead = extent.offset % block_bytes(reader);
    return (rf_read){.buffer = buffer,
                     .offset = extent.offset - lead,
                     .bytes = (uint32_t)rf_round_up(lead + extent.bytes, block_bytes(reader)),
                     .needed = lead + extent.bytes};
}

static rf_status submit(rf_reader *reader, rf_read *reads, size_t count) {
    for (rf_read *read = reads; read < reads + count; read++) {
        struct io_uring_sqe *request = io_uring_get_sqe(&reader->ring);
        if (!request)
            return uring_failed(reader, EBUSY);
        io_uring_prep_read(request, file_of(reader), read->buffer + read->filled,
                           read->bytes - read->filled, read->offset + read->filled);
        io_uring_sqe_set_data(request, read);
        read->in_flight = true;
    }
    for (int attempts = 0; count > 0;) {
        const int taken = io_uring_submit(&reader->ring);
        if (taken > 0) {
            reader->in_flight += (uint32_t)taken;
            count -= (size_t)taken;
        } else if (!should_repeat(taken ? -taken : EAGAIN, &attempts)) {
            return uring_failed(reader, taken ? -taken : EAGAIN);
        }
    }
    return RF_OK;
}

rf_status rf_reader_start(rf_reader *reader, rf_read *reads, size_t count) {
    if (reader->method.uring)
        return submit(reader, reads, count);
    for (size_t i = 0; !reader->method.direct && i < count; i++)
        (void)posix_fadvise(file_of(reader), (off_t)reads[i].offset, reads[i].bytes,
                            POSIX_FADV_WILLNEED);
    return RF_OK;
}

/* Sets read->result. */
static rf_status complete_attempt(rf_reader *reader, rf_read *read) {
    if (!reader->method.uring) {
        const ssize_t got = pread(file_of(reader), read->buffer + read->filled,
                                  read->bytes - read->filled, (off_t)(read->offset + read->filled));
        read->result = got < 0 ? -errno : (int)got;
    }
    while (read->in_flight) {
        const int number = reap(reader);
        if (number)
            return uring_failed(reader, number);
    }
    return RF_OK;
}

rf_status rf_reader_finish(rf_reader *reader, rf_read *read) {
    for (int attempts = 0;;) {
        RF_TRY(complete_attempt(reader, read));
        const uint64_t at = read->offset + read->filled;
        if (read->result >= 0) {
            if (read->filled + (uint32_t)read->result >= read->needed)
                return RF_OK;
            /* A direct read can only go on from a whole block. */
            const uint32_t gained = read->result / block_bytes(reader) * block_bytes(reader);
            if (gained == 0)
                return rf_file_read_failed(reader->store->path, at + (uint32_t)read->result, 0);
            read->filled += gained;
        } else if (!should_repeat(-read->result, &attempts)) {
            return rf_file_read_failed(reader->store->path, at, -read->result);
        }
        RF_TRY(rf_reader_start(reader, read, 1));
    }
}

typedef struct trial {
    const rf_store *store;
    const rf_stream_options *options;
    rf_io_method *method;
    uint8_t *buffer;
} trial;

static rf_status try_method(const trial *tried) {
    rf_reader reader;
    RF_TRY(rf_reader_open(&reader, tried->store, *tried->method));
    rf_read read =
        rf_read_of(&reader, (rf_file_extent){0, sizeof tried->store->header}, tried->buffer);
    rf_status status = rf_reader_start(&reader, &read, 1);
    if (status == RF_OK)
        status = rf_reader_finish(&reader, &read);
    rf_reader_close(&reader);
    return status;
}

static rf_status try_each_method(void *argument) {
    static const rf_io_method best_first[] = {
        {true, true}, {true, false}, {false, true}, {false, false}};
    const trial *tried = argument;
    rf_status status = RF_ERROR_IO;
    for (size_t i = 0; status != RF_OK && i < sizeof best_first / sizeof *best_first; i++) {
        const rf_io_method method = *tried->method = best_first[i];
        if (tried->options->io != (method.uring ? RF_IO_PREAD : RF_IO_URING) &&
            !(method.direct && (tried->options->buffered || tried->store->direct_fd < 0)))
            status = try_method(tried);
    }
    return status;
}

rf_status rf_io_method_choose(const rf_store *store, const rf_stream_options *options,
                              rf_io_method *method) {
    trial tried = {store, options, method, rf_aligned_alloc(RF_HOST_ALIGNMENT)};
    if (!tried.buffer)
        return RF_OUT_OF_MEMORY("a read");
    const rf_status status = rf_call_on_new_thread(try_each_method, &tried);
    rf_aligned_free(tried.buffer, RF_HOST_ALIGNMENT);
    return status;
}
