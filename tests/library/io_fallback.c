/* Where the system refuses io_uring or O_DIRECT, and only there, the same rays come another way.
 * The calls are refused to a child with a seccomp filter, as a container would. */
#include "support/reference.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COMPARED = 150000 };

typedef struct {
    uint32_t call;
    uint32_t error;
    uint32_t flags; /* if not 0, only with one of these in the third argument */
} refusal;

static void refuse(refusal refused) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refused.call, refused.flags ? 0 : 2, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, refused.flags, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | refused.error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
          "cannot install a seccomp filter: %s", strerror(errno));
}

static rf_stream_stats stream_reference_rays(const test_capture *capture) {
    rf_stream *stream = open_stream(capture, small_options());
    assert_next_rays(stream, COMPARED, &reference.rays, 0);
    rf_stream_stats stats = stats_of(stream);
    rf_stream_close(stream);
    return stats;
}

static void stream_without_io_uring(void *refused) {
    refuse(*(refusal *)refused);
    assert_int_equal(stream_reference_rays(&reference.capture).io, RF_IO_PREAD);

    rf_stream *stream = NULL;
    rf_stream_options options = small_options();
    options.io = RF_IO_URING;
    assert_status(RF_ERROR_IO, rf_stream_open(reference.capture.store, &options, &stream));
    assert_message_has("io_uring");
}

static void stream_without_direct_reads(void *unused) {
    (void)unused;
    refuse((refusal){SYS_openat, EINVAL, O_DIRECT});
    refuse((refusal){SYS_fcntl, EINVAL, O_DIRECT});
    test_capture reopened = reference.capture;
    assert_ok(rf_store_open(reopened.path, &reopened.store));
    assert_false(stream_reference_rays(&reopened).direct);
}

static void run_under_seccomp(void (*body)(void *), void *argument) {
    /* A kernel with filters gets as far as the null pointer. */
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) != 0 && errno != EFAULT) {
        print_message("This kernel has no seccomp filters.\n");
        skip();
    }
    run_in_child(body, argument);
}

/* These two ask the system themselves, since a fault in the library would look like a refusal. */
TEST(io_uring_is_used_where_it_is_allowed) {
    struct io_uring_params offered = {0};
    const int ring = (int)syscall(SYS_io_uring_setup, 64, &offered);
    const bool reads = ring >= 0 && offered.features & IORING_FEAT_RW_CUR_POS && /* Linux 5.6 */
                       syscall(SYS_io_uring_enter, ring, 0, 0, 0, NULL, 0) == 0;
    if (ring >= 0)
        close(ring);
    if (!reads) {
        print_message("This system refuses io_uring.\n");
        skip();
    }
    assert_int_equal(stream_reference_rays(&reference.capture).io, RF_IO_URING);
}

TEST(direct_reads_are_used_where_they_are_allowed) {
    static _Alignas(4096) uint8_t page[4096];
    const int fd = open(reference.capture.path, O_RDONLY | O_DIRECT);
    const bool reads = fd >= 0 && pread(fd, page, sizeof page, 0) == sizeof page;
    if (fd >= 0)
        close(fd);
    if (!reads) {
        print_message("This file system refuses O_DIRECT.\n");
        skip();
    }
    assert_true(stream_reference_rays(&reference.capture).direct);
}

TEST(io_uring_is_forbidden) {
    run_under_seccomp(stream_without_io_uring, &(refusal){SYS_io_uring_setup, EPERM, 0});
}

TEST(io_uring_is_unknown) {
    run_under_seccomp(stream_without_io_uring, &(refusal){SYS_io_uring_setup, ENOSYS, 0});
}

TEST(io_uring_can_be_set_up_but_not_used) {
    run_under_seccomp(stream_without_io_uring, &(refusal){SYS_io_uring_enter, EPERM, 0});
}

TEST(direct_reads_are_refused) {
    run_under_seccomp(stream_without_direct_reads, NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(io_uring_is_used_where_it_is_allowed),
        cmocka_unit_test(direct_reads_are_used_where_they_are_allowed),
        cmocka_unit_test(io_uring_is_forbidden),
        cmocka_unit_test(io_uring_is_unknown),
        cmocka_unit_test(io_uring_can_be_set_up_but_not_used),
        cmocka_unit_test(direct_reads_are_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
