/* Marching straight from a stream drops no ray, and depends on nothing but the position. */
#include "support/census.h"
#include "support/marching.h"
#include "support/reference.h"

typedef struct {
    rf_stream *stream;
    test_grid grid;
    rf_marcher *marcher;
    size_t max_rays;
    rf_march_options options;
    rf_batch batch;
    rf_samples samples;
} trainer;

typedef struct {
    ray_list rays;
    sample_list samples;
} training_step;

static rf_grid_options around_the_cameras(void) {
    rf_grid_options shape = lopsided_grid(5, 4, 6, 1);
    shape.box = (rf_box){{-4, -2, -3}, {4, 3, 3}};
    return shape;
}

static trainer open_trainer(const test_capture *capture, size_t max_rays, size_t capacity) {
    trainer made = {.stream = open_stream(capture, small_options()),
                    .grid = open_noisy_grid(around_the_cameras(), 0.4),
                    .marcher = open_marcher(test_device, max_rays),
                    .max_rays = max_rays,
                    .options = steps_of(0.5F),
                    .batch = guarded_batch(max_rays),
                    .samples = guarded_samples(test_device, capacity, max_rays)};
    made.options.jitter = true;
    made.options.seed = 5;
    return made;
}

static void close_trainer(trainer *closing) {
    release_batch(&closing->batch, closing->max_rays);
    release_samples(test_device, &closing->samples, closing->max_rays);
    rf_marcher_close(closing->marcher);
    rf_grid_close(closing->grid.handle);
    rf_stream_close(closing->stream);
}

static rf_status try_step(const trainer *run, rf_march_result *result) {
    *result = RF_INIT(rf_march_result);
    return rf_stream_march(run->stream, run->marcher, run->grid.handle, &run->options, &run->batch,
                           &run->samples, result, NULL);
}

static training_step take_step(const trainer *run) {
    uint64_t position = stats_of(run->stream).position;
    rf_march_result result;
    assert_ok(try_step(run, &result));
    assert_in_range(result.ray_count, 1, run->max_rays);
    assert_int_equal(stats_of(run->stream).position, position + result.ray_count);
    training_step step = {.rays = download(test_device, &run->batch, result.ray_count)};
    collect_samples(&step.samples, test_device, &run->samples, 0, &result);
    return step;
}

static void free_step(training_step *step) {
    free_rays(&step->rays);
    free_samples(&step->samples);
}

/* The step must hold as many of the reference's rays as fit, with the samples that rf_march gives
 * them. Returns their number. */
static size_t assert_next_step(const trainer *run, const ray_list *all) {
    size_t position = stats_of(run->stream).position;
    training_step step = take_step(run);
    assert_same_rays(&step.rays, all, position);
    size_t count = step.rays.count;
    const rf_batch rest = rows_from(&all->batch, position);
    const host_rays and_one_more = {rest.origin, rest.direction, .count = count + 1,
                                    .first_number = position};
    sample_list expected = march(&run->grid, &and_one_more, run->options);
    assert_same_samples(&step.samples, &expected, 0);
    check(count == run->max_rays || expected.sample_count > run->samples.capacity,
          "one more than the %zu rays from %zu would have fitted", count, position);
    free_samples(&expected);
    free_step(&step);
    return count;
}

TEST(every_ray_comes_across_segments_and_epochs) {
    trainer run = open_trainer(&reference.capture, 20000, 30000);
    while (stats_of(run.stream).position < reference.plan.epoch_rays + run.max_rays)
        assert_in_range(assert_next_step(&run, &reference.rays), 1, run.max_rays - 1);
    close_trainer(&run);
}

TEST(a_call_may_span_more_than_the_ring) {
    size_t wanted = 2 * reference.plan.segment_rays + 1000;
    trainer run = open_trainer(&reference.capture, wanted + 50000, wanted);
    /* One sample for each ray. */
    run.options.far = 0.3F;
    run.options.step_size = 0.3F;
    run.options.jitter = false;
    rf_grid_close(run.grid.handle);
    run.grid = open_grid(around_the_cameras());
    assert_int_equal(assert_next_step(&run, &reference.rays), wanted);
    assert_next_rays(run.stream, 1000, &reference.rays, wanted);
    close_trainer(&run);
}

TEST(each_pixel_of_a_resident_share_comes_once_an_epoch) {
    const image_spec spec = {.width = 31, .height = 23, .mask = MASK_PARTIAL};
    test_capture small = make_uniform_capture("small.rays", spec, 4);
    trainer run = open_trainer(&small, 900, 700);
    const rf_stream_options options = small_options();
    const size_t epoch_rays = plan_of(run.stream).epoch_rays;
    pixel_census census = begin_census(&small);
    for (size_t counted = 0; counted < 3 * epoch_rays;) {
        training_step step = take_step(&run);
        for (size_t row = 0; row < step.rays.count; row++) {
            count_listed_rays(&census, &(ray_list){rows_from(&step.rays.batch, row), 1});
            if (++counted % epoch_rays == 0) {
                assert_census_complete(&census, &options);
                free_census(&census);
                census = begin_census(&small);
            }
        }
        free_step(&step);
    }
    free_census(&census);
    close_trainer(&run);
    free_capture(&small);
}

TEST(the_ray_count_follows_the_grid_whatever_came_before) {
    static const double chances[] = {1, 0, 1, 0.03, 0.9, 0.2, 0, 0.5};
    trainer run = open_trainer(&reference.capture, 9000, 4000);
    assert_ok(rf_stream_seek(run.stream, segment_end(&reference.plan, 0) - 15000));
    for (size_t choice = 0; choice < COUNT_OF(chances); choice++) {
        rf_grid_close(run.grid.handle);
        run.grid = open_noisy_grid(around_the_cameras(), chances[choice]);
        size_t count = assert_next_step(&run, &reference.rays);
        check(chances[choice] > 0 || count == run.max_rays, "an empty grid took %zu rays", count);
        if (choice % 2)
            assert_next_rays(run.stream, 77, &reference.rays, stats_of(run.stream).position);
    }
    close_trainer(&run);
}

/* Updates the grid as a trainer would, then takes a step. */
static training_step train(const trainer *run, uint64_t step_number) {
    update_randomly(&run->grid, 250 + 2 * step_number, -0.02, 0.012);
    return take_step(run);
}

TEST(a_checkpoint_and_a_saved_grid_resume_exactly) {
    enum { BEFORE = 5, AFTER = 8 };
    trainer first = open_trainer(&reference.capture, 5000, 6000);
    assert_ok(rf_stream_seek(first.stream, reference.plan.epoch_rays - 15000));
    for (uint64_t number = 0; number < BEFORE; number++) {
        training_step step = train(&first, number);
        free_step(&step);
    }
    rf_checkpoint checkpoint;
    assert_ok(rf_stream_save(first.stream, &checkpoint));
    file_contents saved = save_grid(&first.grid);

    trainer second = open_trainer(&reference.capture, 5000, 6000);
    assert_ok(rf_stream_restore(second.stream, &checkpoint, 0));
    assert_ok(rf_grid_restore(second.grid.handle, saved.bytes, saved.size, NULL));
    for (uint64_t number = BEFORE; number < BEFORE + AFTER; number++) {
        training_step expected = train(&first, number), found = train(&second, number);
        assert_int_equal(found.rays.count, expected.rays.count);
        assert_same_rays(&found.rays, &expected.rays, 0);
        assert_same_samples(&found.samples, &expected.samples, 0);
        free_step(&expected);
        free_step(&found);
    }
    free(saved.bytes);
    close_trainer(&first);
    close_trainer(&second);
}

TEST(a_refused_call_leaves_the_stream_where_it_was) {
    trainer run = open_trainer(&reference.capture, 500, 1000);
    rf_grid_close(run.grid.handle);
    run.grid = open_grid(around_the_cameras());
    trainer spoilt[] = {run, run, run, run, run};
    spoilt[0].batch.origin = spoilt[1].batch.direction = NULL;
    spoilt[2].options.step_size = 0;
    spoilt[3].marcher = NULL;
    spoilt[4].options.step_size = 1e-4F;
    for (size_t choice = 0; choice < COUNT_OF(spoilt); choice++) {
        uint64_t position = stats_of(run.stream).position;
        rf_march_result result;
        assert_status(choice == 4 ? RF_ERROR_BUDGET : RF_ERROR_ARGUMENT,
                      try_step(&spoilt[choice], &result));
        assert_int_equal(stats_of(run.stream).position, position);
        assert_next_step(&run, &reference.rays);
    }
    close_trainer(&run);
}

TEST(a_failed_read_loses_no_ray) {
    test_capture capture = make_streaming_capture("damaged.rays");
    file_contents whole = read_file(capture.path);
    write_file(capture.path, whole.bytes, whole.size / 2);
    trainer run = open_trainer(&capture, 9000, 4000);
    rf_march_result result;
    rf_status status = RF_OK;
    uint64_t position = 0;
    while (position < reference.plan.epoch_rays && (status = try_step(&run, &result)) == RF_OK)
        position += result.ray_count;
    assert_int_equal(status, RF_ERROR_DAMAGED);
    assert_int_equal(stats_of(run.stream).position, position);

    write_file(capture.path, whole.bytes, whole.size);
    assert_ok(rf_stream_seek(run.stream, position));
    assert_next_step(&run, &reference.rays);
    free(whole.bytes);
    close_trainer(&run);
    free_capture(&capture);
}

TEST(a_call_may_span_dozens_of_rings) {
    enum { MAX_RAYS = 1 << 23 };
    rf_stream *stream = open_stream(&reference.capture, small_options());
    rf_grid_options far_away = around_the_cameras();
    far_away.box = (rf_box){{900, 900, 900}, {901, 901, 901}};
    test_grid empty = open_noisy_grid(far_away, 0);
    rf_marcher *marcher = open_marcher(test_device, MAX_RAYS);
    rf_batch batch = RF_INIT(rf_batch);
    assert_ok(rf_batch_alloc(test_device, MAX_RAYS, RF_FIELD_ORIGIN | RF_FIELD_DIRECTION, &batch));

    const rf_march_options options = steps_of(0.5F);
    rf_march_result result = RF_INIT(rf_march_result);
    assert_ok(rf_stream_march(stream, marcher, empty.handle, &options, &batch, &RF_INIT(rf_samples),
                              &result, NULL));
    assert_int_equal(result.ray_count, MAX_RAYS);
    assert_int_equal(stats_of(stream).position, MAX_RAYS);
    rf_stream_close(stream);
    rf_batch_free(test_device, &batch);
    rf_marcher_close(marcher);
    rf_grid_close(empty.handle);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_ray_comes_across_segments_and_epochs),
        cmocka_unit_test(a_call_may_span_more_than_the_ring),
        cmocka_unit_test(each_pixel_of_a_resident_share_comes_once_an_epoch),
        cmocka_unit_test(the_ray_count_follows_the_grid_whatever_came_before),
        cmocka_unit_test(a_checkpoint_and_a_saved_grid_resume_exactly),
        cmocka_unit_test(a_refused_call_leaves_the_stream_where_it_was),
        cmocka_unit_test(a_failed_read_loses_no_ray),
        cmocka_unit_test(a_call_may_span_dozens_of_rings),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
