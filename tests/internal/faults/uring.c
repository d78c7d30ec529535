/* Stand-ins for liburing. They hold reads back, and for each completion that is waited for, let the
 * kernel do one that is chosen at random. So reads always finish out of order. */
#include "wrapping.h"

#include <errno.h>

#include "stream/prefetch/reader.h"

/* A thread uses one ring at a time. The last `unreported` have not been reported as submitted. */
static _Thread_local struct {
    struct io_uring_sqe reads[RF_READS_IN_FLIGHT];
    unsigned count, unreported;
    uint64_t lot;
} waiting;

STAND_IN(int, io_uring_queue_init, unsigned entries, struct io_uring *ring, unsigned flags) {
    const int result =
        strikes(FAULT_ALLOCATION) ? -ENOMEM : real_io_uring_queue_init(entries, ring, flags);
    resources_held += result == 0;
    return result;
}

STAND_IN(void, io_uring_queue_exit, struct io_uring *ring) {
    resources_held--;
    waiting.count = waiting.unreported = 0;
    real_io_uring_queue_exit(ring);
}

STAND_IN(int, io_uring_submit, struct io_uring *ring) {
    struct io_uring_sq *queue = &ring->sq;
    for (; queue->sqe_tail != queue->sqe_head; waiting.unreported++)
        waiting.reads[waiting.count++] = queue->sqes[--queue->sqe_tail & *queue->kring_mask];
    if (strikes(FAULT_INTERRUPTION))
        return -EINTR;
    if (strikes(FAULT_READ)) {
        waiting.count -= waiting.unreported;
        waiting.unreported = 0;
        return -EIO;
    }
    const bool takes_one = waiting.unreported > 1 && strikes(FAULT_SHORT_TRANSFER);
    const unsigned taken = takes_one ? 1 : waiting.unreported;
    waiting.unreported -= taken;
    resources_held += taken;
    return (int)taken;
}

STAND_IN(int, __io_uring_get_cqe, struct io_uring *ring, struct io_uring_cqe **completion,
         unsigned submitted, unsigned awaited, sigset_t *signals) {
    if (strikes(FAULT_INTERRUPTION))
        return -EINTR;
    check(waiting.count > 0, "the library waits for a read that it has not started");
    struct io_uring_sqe *drawn = &waiting.reads[scramble(waiting.lot++) % waiting.count];
    struct io_uring_sqe *request = io_uring_get_sqe(ring);
    *request = *drawn;
    *drawn = waiting.reads[--waiting.count];
    resources_held--;

    size_t bytes = request->len;
    const int number = disturb_transfer(FAULT_READ, request->fd, &bytes);
    request->len = number ? 0 : (uint32_t)bytes;
    int result = real_io_uring_submit(ring);
    if (result == 1)
        result = real___io_uring_get_cqe(ring, completion, submitted, awaited, signals);
    if (result == 0 && number)
        (*completion)->res = -number;
    return result;
}
