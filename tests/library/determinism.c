/* Ray number n does not depend on batch size, thread count, I/O method or device. The reference is
 * always the CPU's, and is one batch larger than the ring. */
#include "support/reference.h"

static void assert_reference_rays(rf_stream *stream) {
    assert_next_rays(stream, reference.rays.count, &reference.rays, 0);
}

static void assert_options_do_not_matter(rf_stream_options options) {
    rf_stream *stream = open_stream(&reference.capture, options);
    assert_reference_rays(stream);
    rf_stream_close(stream);
}

/* Goes round the sizes, without waiting for the device in between. */
static void assert_batch_sizes_do_not_matter(const size_t *sizes, size_t size_count) {
    size_t total = reference.rays.count;
    rf_stream *stream = open_stream(&reference.capture, small_options());
    rf_batch batch = RF_INIT(rf_batch);
    assert_ok(rf_batch_alloc(test_device, total, RF_FIELDS_ALL, &batch));
    for (size_t call = 0, done = 0; done < total; call++) {
        size_t size = sizes[call % size_count];
        size = size < total - done ? size : total - done;
        rf_batch rest = rows_from(&batch, done);
        assert_ok(rf_stream_next(stream, size, &rest, NULL));
        done += size;
    }
    ray_list drawn = download(test_device, &batch, total);
    assert_same_rays(&drawn, &reference.rays, 0);
    free_rays(&drawn);
    rf_batch_free(test_device, &batch);
    rf_stream_close(stream);
}

TEST(any_batch_size) {
    size_t segment = segment_end(&reference.plan, 0), ring = 2 * reference.plan.segment_rays;
    const size_t steady[] = {4096};
    const size_t small[] = {0, 1, 0, 0, 2, 31, 255, 257, 1, 1000};
    const size_t around_boundaries[] = {segment - 1, 1, 0, 1, ring + 1};
    assert_batch_sizes_do_not_matter(steady, COUNT_OF(steady));
    assert_batch_sizes_do_not_matter(small, COUNT_OF(small));
    assert_batch_sizes_do_not_matter(around_boundaries, COUNT_OF(around_boundaries));
}

TEST(any_thread_count) {
    static const uint32_t thread_counts[] = {1, 5, 0};
    rf_stream_options options = small_options();
    for (size_t choice = 0; choice < COUNT_OF(thread_counts); choice++) {
        options.threads = thread_counts[choice];
        assert_options_do_not_matter(options);
    }
}

TEST(a_small_host_budget) {
    rf_stream_options options = small_options();
    options.threads = 16;
    options.host_budget_bytes = 16 * MIB;
    assert_options_do_not_matter(options);
}

static void assert_io_method_does_not_matter(rf_io io) {
    rf_stream_options options = small_options();
    options.io = io;
    for (options.buffered = 0; options.buffered <= 1; options.buffered++) {
        rf_stream *stream = NULL;
        rf_status status = rf_stream_open(reference.capture.store, &options, &stream);
        if (status == RF_ERROR_IO && io == RF_IO_URING) {
            print_message("%s\n", rf_last_error());
            skip();
        }
        assert_ok(status);
        assert_reference_rays(stream);
        rf_stream_stats stats = stats_of(stream);
        assert_int_equal(stats.io, io);
        assert_false(options.buffered && stats.direct);
        assert_true(stats.read_count > 0 && stats.read_bytes > stats.read_count);
        rf_stream_close(stream);
    }
}

TEST(through_io_uring) {
    assert_io_method_does_not_matter(RF_IO_URING);
}

TEST(through_pread) {
    assert_io_method_does_not_matter(RF_IO_PREAD);
}

TEST(a_list_of_images_in_any_order) {
    uint32_t count = reference.capture.count, *images = allocate(count, sizeof *images);
    for (uint32_t entry = 0; entry < count; entry++)
        images[entry] = count - 1 - entry;
    rf_stream_options options = small_options();
    options.images = images;
    options.image_count = count;
    rf_stream *stream = open_stream(&reference.capture, options);
    free(images);
    assert_reference_rays(stream);
    rf_stream_close(stream);
}

TEST(a_resident_share_in_batches_of_many_epochs) {
    test_capture tiny = make_uniform_capture("tiny.rays", (image_spec){.width = 5, .height = 3}, 2);
    rf_stream_options options = small_options();
    options.device = RF_DEVICE_CPU;
    ray_list expected = first_rays(&tiny, options, 1000);
    rf_stream *stream = open_stream(&tiny, small_options());
    for (size_t done = 0, size = 1; done + size <= expected.count; done += size, size += 7)
        assert_next_rays(stream, size, &expected, done);
    rf_stream_close(stream);
    free_rays(&expected);
    free_capture(&tiny);
}

TEST(another_seed_or_epoch_gives_another_order) {
    enum { COMPARED = 20000 };
    static const uint64_t budgets[] = {SMALLEST_BUDGET, 16 * MIB};
    for (size_t choice = 0; choice < COUNT_OF(budgets); choice++) {
        rf_stream_options options = small_options();
        options.budget_bytes = budgets[choice];
        rf_stream *stream = open_stream(&reference.capture, options);
        ray_list first = draw(stream, COMPARED);
        assert_ok(rf_stream_seek(stream, reference.plan.epoch_rays));
        ray_list next_epoch = draw(stream, COMPARED);
        options.seed += (uint64_t)1 << 40;
        ray_list reseeded = first_rays(&reference.capture, options, COMPARED);

        assert_in_range(count_agreements(&first, &next_epoch), 0, COMPARED / 100);
        assert_in_range(count_agreements(&first, &reseeded), 0, COMPARED / 100);
        free_rays(&first);
        free_rays(&next_epoch);
        free_rays(&reseeded);
        rf_stream_close(stream);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_batch_size),
        cmocka_unit_test(any_thread_count),
        cmocka_unit_test(a_small_host_budget),
        cmocka_unit_test(through_io_uring),
        cmocka_unit_test(through_pread),
        cmocka_unit_test(a_list_of_images_in_any_order),
        cmocka_unit_test(a_resident_share_in_batches_of_many_epochs),
        cmocka_unit_test(another_seed_or_epoch_gives_another_order),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
