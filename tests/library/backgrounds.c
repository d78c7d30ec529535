/* Colours are composited on a fixed background, or on a random one that a seed reproduces. */
#include "support/viewing.h"

#include <math.h>

enum { WIDTH = 47, HEIGHT = 35, RAYS = 20000 };

static const rf_background teal = {RF_BACKGROUND_FIXED, {0.125F, 0.5F, 0.7F}};
static const rf_background random_colors = {.kind = RF_BACKGROUND_RANDOM};

static test_capture clear;

static int make_clear_capture(void **state) {
    (void)state;
    static const image_spec specs[] = {{WIDTH, HEIGHT, .channels = 4},
                                       {WIDTH, HEIGHT, .channels = 2, .bits = 16},
                                       {WIDTH, HEIGHT, .channels = 3}};
    clear = make_capture("clear.rays", specs, COUNT_OF(specs));
    return 0;
}

static int free_clear_capture(void **state) {
    (void)state;
    free_capture(&clear);
    return 0;
}

static rf_stream_options on(rf_background background) {
    rf_stream_options options = small_options();
    options.background = background;
    return options;
}

/* Frees both lists. Nothing but the colour and the background may differ between them. */
static void assert_composited(ray_list found, ray_list plain, const rf_background *background) {
    for (size_t i = 0; i < 3 * found.count; i++) {
        const double alpha = plain.batch.alpha[i / 3], behind = found.batch.background[i];
        const double expected = alpha * plain.batch.color[i] + (1 - alpha) * behind;
        check(plain.batch.background[i] == 0, "ray %zu has a background unasked", i / 3);
        check(background->kind == RF_BACKGROUND_RANDOM ? behind >= 0 && behind <= 1
                                                       : behind == background->color[i % 3],
              "the background of ray %zu holds %g", i / 3, behind);
        check(fabs(found.batch.color[i] - expected) <= (alpha == 0 || alpha == 1 ? 0 : 2e-7),
              "the colour of ray %zu holds %.9g, not %.9g", i / 3, found.batch.color[i], expected);
        plain.batch.color[i] = found.batch.color[i];
        plain.batch.background[i] = found.batch.background[i];
    }
    assert_same_rays(&found, &plain, 0);
    free_rays(&found);
    free_rays(&plain);
}

TEST(rays_and_patches_are_composited) {
    for (uint32_t choice = 0; choice < 4; choice++) {
        rf_stream_options plain = on((rf_background){RF_BACKGROUND_NONE, {1, 1, 1}});
        rf_stream_options options = on(choice % 2 ? random_colors : teal);
        plain.patch_size = options.patch_size = choice / 2 * 5;
        assert_composited(first_rays(&clear, options, RAYS), first_rays(&clear, plain, RAYS),
                          &options.background);
    }
}

TEST(views_are_composited_after_they_are_downscaled) {
    for (uint32_t choice = 0; choice < 4; choice++) {
        const rf_stream_options options = on(choice % 2 ? random_colors : teal);
        rf_view_request request = view_request(NULL);
        request.downscale = 1 + choice / 2;
        rf_stream *stream = open_views(&clear, options, VIEWS(.downscale = request.downscale));
        for (uint32_t i = 0; i < clear.count; i++) {
            const host_view view = next_view(stream);
            assert_composited(view.rays, stored_view(&clear, view.info.image, request).rays,
                              &options.background);
        }
        rf_stream_close(stream);
    }
}

TEST(a_stored_view_takes_only_a_fixed_background) {
    rf_view_request request = view_request(NULL);
    request.background = teal;
    assert_composited(stored_view(&clear, 0, request).rays,
                      stored_view(&clear, 0, view_request(NULL)).rays, &teal);
    request.background = random_colors;
    assert_status(RF_ERROR_ARGUMENT,
                  rf_store_view_rays(clear.store, 0, &request, &RF_INIT(rf_batch), NULL));
    assert_message_has("fixed");
}

/* The cube of colours is cut into 64 boxes, which independent, uniform channels fill alike. */
static void assert_uniform(const ray_list *rays) {
    enum { BOXES = 64 };
    double hits[BOXES] = {0}, chi_square = 0;
    for (size_t ray = 0; ray < rays->count; ray++) {
        const float *color = rays->batch.background + 3 * ray;
        hits[(int)(color[0] * 3.999F) * 16 + (int)(color[1] * 3.999F) * 4 +
             (int)(color[2] * 3.999F)]++;
    }
    const double expected = (double)rays->count / BOXES;
    for (size_t box = 0; box < BOXES; box++)
        chi_square += pow(hits[box] - expected, 2) / expected;
    check(chi_square < 2 * BOXES, "chi-square is %g", chi_square);
}

static void assert_unrelated(const float *one, const float *other, size_t rays) {
    for (size_t ray = 0; ray < rays; ray++, one += 3, other += 3)
        check(one[0] != other[0] || one[1] != other[1] || one[2] != other[2],
              "ray %zu has the same background twice", ray);
}

TEST(random_backgrounds_are_uniform_and_differ_by_ray_epoch_seed_and_rank) {
    const size_t epoch = (size_t)clear.count * WIDTH * HEIGHT;
    ray_list rays = first_rays(&clear, on(random_colors), RAYS);
    const float *colors = rays.batch.background;
    assert_uniform(&rays);
    assert_unrelated(colors, colors + 3, RAYS - 1);
    assert_unrelated(colors, colors + 3 * epoch, RAYS - epoch);
    for (uint32_t choice = 0; choice < 2; choice++) {
        rf_stream_options options = on(random_colors);
        options.seed += choice;
        options.rank = !choice;
        options.world_size = options.rank + 1;
        ray_list others = first_rays(&clear, options, RAYS);
        assert_unrelated(colors, others.batch.background, RAYS);
        free_rays(&others);
    }
    free_rays(&rays);
}

TEST(each_view_has_new_random_backgrounds) {
    rf_stream *stream = open_views(&clear, on(random_colors), VIEWS());
    host_view first = next_view(stream);
    assert_uniform(&first.rays);
    for (uint32_t i = 0; i < 2 * clear.count; i++) {
        host_view later = next_view(stream);
        assert_unrelated(first.rays.batch.background, later.rays.batch.background,
                         first.rays.count);
        free_rays(&later.rays);
    }
    free_rays(&first.rays);
    rf_stream_close(stream);
}

TEST(random_backgrounds_follow_the_rays_number) {
    for (uint32_t patch_size = 0; patch_size <= 3; patch_size += 3) {
        rf_stream_options options = on(random_colors);
        options.patch_size = patch_size;
        rf_stream_options on_cpu = options;
        on_cpu.device = RF_DEVICE_CPU;
        ray_list expected = first_rays(&clear, on_cpu, RAYS);

        rf_stream *stream = open_stream(&clear, options);
        size_t done = 0;
        for (size_t count = 1; done + count < RAYS / 2; done += count, count *= 3)
            assert_next_rays(stream, count, &expected, done);
        rf_checkpoint checkpoint;
        assert_ok(rf_stream_save(stream, &checkpoint));
        rf_stream_close(stream);

        options.seed++;
        stream = open_stream(&clear, options);
        assert_ok(rf_stream_restore(stream, &checkpoint, 0));
        assert_next_rays(stream, RAYS - done, &expected, done);
        rf_stream_close(stream);
        free_rays(&expected);
    }
}

TEST(a_background_that_makes_no_sense_is_refused) {
    const rf_background spoilt[] = {{.kind = (rf_background_kind)3},
                                    {.kind = (rf_background_kind)-1},
                                    {RF_BACKGROUND_FIXED, {0, NAN, 0}},
                                    {RF_BACKGROUND_FIXED, {255, 255, 255}},
                                    {RF_BACKGROUND_FIXED, {INFINITY, 0, -INFINITY}}};
    for (size_t choice = 0; choice < COUNT_OF(spoilt); choice++) {
        const rf_stream_options options = on(spoilt[choice]);
        rf_view_request request = view_request(NULL);
        request.background = spoilt[choice];
        rf_stream *stream = NULL;
        assert_status(RF_ERROR_ARGUMENT, rf_stream_open(clear.store, &options, &stream));
        assert_message_has("background");
        assert_status(RF_ERROR_ARGUMENT,
                      rf_store_view_rays(clear.store, 0, &request, &RF_INIT(rf_batch), NULL));
        assert_message_has("background");
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rays_and_patches_are_composited),
        cmocka_unit_test(views_are_composited_after_they_are_downscaled),
        cmocka_unit_test(a_stored_view_takes_only_a_fixed_background),
        cmocka_unit_test(random_backgrounds_are_uniform_and_differ_by_ray_epoch_seed_and_rank),
        cmocka_unit_test(each_view_has_new_random_backgrounds),
        cmocka_unit_test(random_backgrounds_follow_the_rays_number),
        cmocka_unit_test(a_background_that_makes_no_sense_is_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_clear_capture, free_clear_capture);
}
