#include "ceilings/ceilings.h"

#include "alloc.h"
#include "parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Without io_uring, the depth of the queue has to come from more threads. */
enum { URING_DEPTH = 32, PREADERS_PER_THREAD = 4 };

typedef struct disk_test {
    store_file file;
    int descriptor;
    uint32_t read_bytes;
    uint8_t *buffers; /* one for each read in flight */
    double deadline;
    atomic_uint_fast64_t bytes_read;
} disk_test;

typedef struct dice {
    unsigned short state[3];
} dice;

static dice dice_for(const disk_test *test, uint32_t reader) {
    return (dice){{0, (unsigned short)(uint64_t)(1e3 * test->deadline), (unsigned short)reader}};
}

static off_t random_offset(const disk_test *test, dice *random) {
    uint64_t room = test->file.bytes > test->read_bytes ? test->file.bytes - test->read_bytes : 0;
    return (off_t)(erand48(random->state) * (double)room) / DISK_BLOCK_BYTES * DISK_BLOCK_BYTES;
}

static int read_failed(const disk_test *test, int number) {
    return cli_fail("%s: cannot time the disk: %s; --only rate,full leaves that out",
                    test->file.path, strerror(number));
}

static int read_with_pread(void *context, uint32_t reader) {
    disk_test *test = context;
    dice random = dice_for(test, reader);
    uint8_t *buffer = test->buffers + (size_t)reader * test->read_bytes;
    do {
        ssize_t got =
            pread(test->descriptor, buffer, test->read_bytes, random_offset(test, &random));
        if (got < 0)
            return read_failed(test, errno);
        test->bytes_read += (uint64_t)got;
    } while (cli_now() < test->deadline);
    return CLI_OK;
}

static void queue_read(const disk_test *test, struct io_uring *ring, dice *random, void *buffer) {
    struct io_uring_sqe *request = io_uring_get_sqe(ring);
    io_uring_prep_read(request, test->descriptor, buffer, test->read_bytes,
                       (uint64_t)random_offset(test, random));
    io_uring_sqe_set_data(request, buffer);
}

/* Replaces each read that comes back with another, until the deadline. Returns an errno value. */
static int keep_queue_full(disk_test *test, struct io_uring *ring, dice *random) {
    int error = 0;
    for (uint32_t in_flight = URING_DEPTH; in_flight > 0;) {
        int submitted = io_uring_submit_and_wait(ring, 1);
        if (submitted < 0 && submitted != -EINTR)
            return -submitted;
        bool go_on = cli_now() < test->deadline;
        struct io_uring_cqe *done = NULL;
        for (uint32_t ready = io_uring_cq_ready(ring); ready && !io_uring_peek_cqe(ring, &done);
             ready--) {
            if (done->res < 0)
                error = -done->res;
            else
                test->bytes_read += (uint64_t)done->res;
            if (go_on && !error)
                queue_read(test, ring, random, io_uring_cqe_get_data(done));
            else
                in_flight--;
            io_uring_cqe_seen(ring, done);
        }
    }
    return error;
}

static int read_with_uring(void *context, uint32_t reader) {
    disk_test *test = context;
    struct io_uring ring;
    int error = -io_uring_queue_init(URING_DEPTH, &ring, 0);
    if (error)
        return read_failed(test, error);
    dice random = dice_for(test, reader);
    for (size_t i = 0; i < URING_DEPTH; i++)
        queue_read(test, &ring, &random,
                   test->buffers + ((size_t)reader * URING_DEPTH + i) * test->read_bytes);
    error = keep_queue_full(test, &ring, &random);
    io_uring_queue_exit(&ring);
    return error ? read_failed(test, error) : CLI_OK;
}

int measure_disk(store_file file, const rf_stream_stats *method, uint32_t threads,
                 uint32_t read_bytes, double seconds, double *rate) {
    disk_test test = {.file = file, .read_bytes = read_bytes};
    test.descriptor = open(file.path, O_RDONLY | O_CLOEXEC | (method->direct ? O_DIRECT : 0));
    if (test.descriptor < 0)
        return read_failed(&test, errno);

    bool uring = method->io == RF_IO_URING;
    uint32_t readers = uring ? threads : threads * PREADERS_PER_THREAD;
    size_t bytes = (size_t)readers * (uring ? URING_DEPTH : 1) * read_bytes;
    uint8_t *memory = allocate(bytes + DISK_BLOCK_BYTES, 1);
    test.buffers = memory + DISK_BLOCK_BYTES - (uintptr_t)memory % DISK_BLOCK_BYTES;
    memset(test.buffers, 1, bytes); /* page faults are no part of the disk's time */

    double start = cli_now();
    test.deadline = start + seconds;
    int status =
        cli_parallel_for(readers, readers, NULL, uring ? read_with_uring : read_with_pread, &test);
    *rate = (double)test.bytes_read / (cli_now() - start);
    close(test.descriptor);
    free(memory);
    return status;
}
