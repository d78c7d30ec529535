/* Downscaled and undistorted views, against the same filters in double precision. */
#include "support/projection.h"
#include "support/viewing.h"

#include <math.h>

enum { WIDTH = 275, HEIGHT = 61, WIDE = 530, TALL = 270 };

/* A weighted sum of stored pixels. */
typedef struct {
    double by_alpha[3], plain[3], alpha, weight, depth;
    bool ignored;
    bool on_a_border; /* rounding may decide which pixels count */
} blend;

static double unit_sample(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y,
                          uint32_t channel) {
    return sample_at(spec, index, x, y, channel) / (spec->bits == 8 ? 255.0 : 65535.0);
}

static void add_pixel(blend *sum, const image_spec *spec, uint32_t index, double column, double row,
                      double weight) {
    const uint32_t x = (uint32_t)fmin(fmax(column, 0), spec->width - 1);
    const uint32_t y = (uint32_t)fmin(fmax(row, 0), spec->height - 1);
    const double alpha =
        spec->channels % 2 ? 1 : unit_sample(spec, index, x, y, spec->channels - 1);
    for (uint32_t channel = 0; channel < 3; channel++) {
        const double color = unit_sample(spec, index, x, y, spec->channels < 3 ? 0 : channel);
        sum->by_alpha[channel] += weight * alpha * color;
        sum->plain[channel] += weight * color;
    }
    sum->alpha += weight * alpha;
    sum->weight += weight;
    sum->ignored |= !is_usable_at(spec, index, x, y);
}

static void assert_near(double found, double expected, double tolerance, const host_view *view,
                        size_t row, const char *what) {
    const uint32_t *pixel = view->rays.batch.pixel + 2 * row;
    check(fabs(found - expected) <= tolerance, "image %u (%u, %u): %s is %.9g, not %.9g",
          view->info.image, pixel[0], pixel[1], what, found, expected);
}

static void assert_blend(const host_view *view, size_t row, const blend *sum, double tolerance) {
    const rf_batch *batch = &view->rays.batch;
    const double alpha = sum->alpha / sum->weight;
    assert_near(batch->alpha[row], alpha, tolerance, view, row, "alpha");
    for (size_t i = 0; i < 3; i++)
        assert_near(batch->color[3 * row + i],
                    alpha ? sum->by_alpha[i] / sum->alpha : sum->plain[i] / sum->weight,
                    tolerance / (alpha ? alpha : 1), view, row, "the colour");
    if (sum->on_a_border)
        return;
    assert_near(batch->mask[row], !sum->ignored, 0, view, row, "the mask");
    assert_near(batch->depth[row], sum->depth, 3e-7 * sum->depth, view, row, "depth");
}

static rf_view_request filtered(uint32_t downscale, bool undistort) {
    rf_view_request request = view_request(NULL);
    request.downscale = downscale;
    request.undistort = undistort;
    return request;
}

/* The next view of the stream must be the stored one, which is returned. */
static host_view view_both_ways(const test_capture *capture, rf_stream *stream,
                                rf_view_options views) {
    const host_view view =
        stored_view(capture, peek_view(stream).image, filtered(views.downscale, views.undistort));
    assert_next_view(stream, &view);
    return view;
}

static vector local_direction(const host_view *view, size_t row) {
    const float *direction = view->rays.batch.direction + 3 * row;
    return turn_back(view->info.camera.camera_to_world,
                     (vector){direction[0], direction[1], direction[2]});
}

static void assert_downscaled(const image_spec *spec, const host_view *view, uint32_t factor) {
    const uint32_t index = view->info.image;
    const uint32_t across = factor < spec->width ? factor : spec->width;
    const uint32_t down = factor < spec->height ? factor : spec->height;
    const rf_camera stored = plain_camera(index, spec->width, spec->height);
    assert_int_equal(view->info.rect.width, spec->width / across);
    assert_int_equal(view->info.rect.height, spec->height / down);
    for (size_t row = 0; row < view->rays.count; row++) {
        const uint32_t *pixel = view->rays.batch.pixel + 2 * row;
        const uint32_t left = pixel[0] * across, top = pixel[1] * down;
        blend sum = {.depth = depth_at(spec, index, left + across / 2, top + down / 2)};
        for (uint32_t y = top; y < top + down; y++)
            for (uint32_t x = left; x < left + across; x++)
                add_pixel(&sum, spec, index, x, y, 1);
        assert_blend(view, row, &sum, 1e-6 * factor);

        const vector local = local_direction(view, row);
        const vector centre = {pixel[0] + 0.5, pixel[1] + 0.5, 0};
        const vector block_centre = {centre.x * across, centre.y * down, 0};
        assert_near(distance(project(&stored, local), block_centre), 0, 1e-3, view, row,
                    "the ray's distance from its block's centre");
        assert_near(distance(project(&view->info.camera, local), centre), 0, 1e-3, view, row,
                    "the ray's distance from its pixel's centre");
    }
}

TEST(downscaling_averages_blocks_by_alpha) {
    static const uint32_t factors[] = {2, 3, 7, RF_MAX_DOWNSCALE};
    test_capture mixed = make_mixed_capture("mixed.rays");
    const rf_stream_options options = tightest_options(&mixed, VIEWS());
    for (size_t choice = 0; choice < COUNT_OF(factors); choice++) {
        const rf_view_options views = VIEWS(.downscale = factors[choice]);
        rf_stream *stream = open_views(&mixed, options, views);
        for (uint32_t i = 0; i < mixed.count; i++) {
            host_view view = view_both_ways(&mixed, stream, views);
            assert_downscaled(&mixed.specs[view.info.image], &view, factors[choice]);
            free_rays(&view.rays);
        }
        rf_stream_close(stream);
    }
    free_capture(&mixed);
}

static test_capture one_image_store(rendered_image *rendered) {
    test_capture made = {.path = "one.rays", .count = 1};
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(made.path, NULL, &writer));
    assert_ok(rf_writer_add(writer, &rendered->image, &rendered->pixels));
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    free_rendered_image(rendered);
    assert_ok(rf_store_open(made.path, &made.store));
    return made;
}

TEST(a_transparent_pixel_lends_no_colour_unless_all_are) {
    static const uint8_t grey_and_alpha[2][4][2] = {{{255, 0}, {51, 255}, {255, 0}, {0, 0}},
                                                    {{255, 0}, {255, 0}, {0, 0}, {0, 0}}};
    rendered_image *rendered = render_image((image_spec){4, 2, .channels = 2}, 0);
    memcpy(rendered->pixels.color, grey_and_alpha, sizeof grey_and_alpha);
    test_capture capture = one_image_store(rendered);
    host_view view = stored_view(&capture, 0, filtered(2, false));
    const rf_batch *batch = &view.rays.batch;
    assert_true(batch->color[0] == 0.2F && batch->alpha[0] == 0.25F);
    assert_true(batch->color[3] == 0.25F && batch->alpha[1] == 0);
    free_rays(&view.rays);
    free_capture(&capture);
}

/* Each pixel's colour is half its direction in the camera's axes, plus a half. */
static test_capture paint_directions(rf_camera camera) {
    memcpy(camera.camera_to_world, (double[3][4]){{1}, {0, 1}, {0, 0, 1}}, sizeof(double[3][4]));
    ray_list rays = camera_rays(&camera, view_request(NULL));
    rendered_image *rendered =
        render_image((image_spec){camera.width, camera.height, 3, 16, .camera = &camera}, 0);
    for (size_t i = 0; i < 3 * rays.count; i++)
        ((uint16_t *)rendered->pixels.color)[i] =
            (uint16_t)lround(65535 * (rays.batch.direction[i] + 1.0) / 2);
    free_rays(&rays);
    return one_image_store(rendered);
}

static vector painted_direction(const host_view *view, size_t row) {
    const float *color = view->rays.batch.color + 3 * row;
    return (vector){2.0 * color[0] - 1, 2.0 * color[1] - 1, 2.0 * color[2] - 1};
}

/* The picture must be what a pinhole with the view's K would see, with nothing missing. */
static void assert_seen_by_pinhole(const host_view *view, const rf_camera *stored,
                                   uint32_t factor) {
    const rf_camera *pinhole = &view->info.camera;
    const double zoom = pinhole->fx * factor / stored->fx;
    assert_int_equal(pinhole->lens, RF_LENS_PINHOLE);
    assert_ok(rf_camera_check(pinhole));
    assert_int_equal(pinhole->width, stored->width / factor);
    assert_int_equal(pinhole->height, stored->height / factor);
    assert_true(pinhole->cx == stored->cx / factor && pinhole->cy == stored->cy / factor);
    assert_true(pinhole->skew == 0 && zoom > 1 - 1e-9);
    assert_true(fabs(pinhole->fy * factor / stored->fy - zoom) < 1e-9);
    for (size_t row = 0; row < view->rays.count; row++) {
        const rf_batch *batch = &view->rays.batch;
        const uint32_t x = batch->pixel[2 * row], y = batch->pixel[2 * row + 1];
        const vector exact = unproject(pinhole, x + 0.5, y + 0.5);
        const vector seen = painted_direction(view, row);
        /* In stored pixels. The outer half of the stored edge pixels has nothing to blend with. */
        const bool on_edge = x < 2 || y < 2 || x + 2 >= pinhole->width || y + 2 >= pinhole->height;
        assert_near(distance(seen, exact) * stored->fx, 0, on_edge ? 0.75 : 0.03, view, row,
                    "the picture's shift");
        assert_near(distance(local_direction(view, row), exact), 0, 1e-6, view, row,
                    "the ray's error");
        assert_near(batch->mask[row], 1, 0, view, row, "the mask");
    }
}

TEST(every_lens_is_undistorted_to_what_a_pinhole_would_see) {
    for (uint32_t lens = 0; lens < LENS_COUNT; lens++) {
        rf_camera camera = lens_camera((rf_lens)lens, 0, WIDTH, HEIGHT);
        camera.skew = lens % 2 ? 0 : 9;
        test_capture capture = paint_directions(camera);
        for (uint32_t factor = 1; factor <= 3; factor += 2) {
            const rf_view_options views = VIEWS(.downscale = factor, .undistort = 1);
            rf_stream *stream = open_views(&capture, small_options(), views);
            host_view view = view_both_ways(&capture, stream, views);
            assert_seen_by_pinhole(&view, &camera, factor);
            free_rays(&view.rays);
            rf_stream_close(stream);
        }
        free_capture(&capture);
    }
}

static vector stored_point(const rf_camera *stored, const rf_camera *pinhole, double x, double y) {
    return project(stored,
                   (vector){(x - pinhole->cx) / pinhole->fx, (y - pinhole->cy) / pinhole->fy, 1});
}

static bool is_nearly_whole(double value) {
    return fabs(value - round(value)) < 1e-3;
}

static blend undistorted_blend(const image_spec *spec, const host_view *view, size_t row,
                               uint32_t factor) {
    const uint32_t index = view->info.image, *pixel = view->rays.batch.pixel + 2 * row;
    const rf_camera *pinhole = &view->info.camera;
    const vector centre = stored_point(spec->camera, pinhole, pixel[0] + 0.5, pixel[1] + 0.5);
    blend sum = {.depth = depth_at(spec, index, (uint32_t)centre.x, (uint32_t)centre.y),
                 .on_a_border = is_nearly_whole(centre.x) || is_nearly_whole(centre.y)};
    for (uint32_t j = 0; j < factor; j++) {
        for (uint32_t i = 0; i < factor; i++) {
            const vector at = stored_point(spec->camera, pinhole, pixel[0] + (i + 0.5) / factor,
                                           pixel[1] + (j + 0.5) / factor);
            const double x = at.x - 0.5, y = at.y - 0.5;
            sum.on_a_border |= is_nearly_whole(x) || is_nearly_whole(y);
            for (int tap = 0; tap < 4; tap++) {
                const double column = floor(x) + (tap & 1), line = floor(y) + (tap >> 1);
                add_pixel(&sum, spec, index, column, line,
                          (1 - fabs(x - column)) * (1 - fabs(y - line)));
            }
        }
    }
    return sum;
}

TEST(undistorting_is_bilinear_with_alpha_masks_and_depth) {
    const rf_camera barrel = lens_camera(RF_LENS_OPENCV, 0, WIDTH, HEIGHT);
    const rf_camera pincushion = lens_camera(RF_LENS_POLYNOMIAL, 1, HEIGHT, WIDTH);
    const image_spec specs[] = {
        {WIDTH, HEIGHT, 4, 8, RF_DEPTH_U16, MASK_PARTIAL, .camera = &barrel},
        {HEIGHT, WIDTH, 1, 16, RF_DEPTH_F32, MASK_PARTIAL, .camera = &pincushion}};
    test_capture capture = make_capture("noisy.rays", specs, COUNT_OF(specs));
    for (uint32_t factor = 1; factor <= 2; factor++) {
        const rf_view_options views = VIEWS(.downscale = factor, .undistort = 1);
        rf_stream *stream = open_views(&capture, small_options(), views);
        for (size_t i = 0; i < COUNT_OF(specs); i++) {
            host_view view = view_both_ways(&capture, stream, views);
            size_t undecided = 0;
            for (size_t row = 0; row < view.rays.count; row++) {
                const blend sum = undistorted_blend(&specs[view.info.image], &view, row, factor);
                assert_blend(&view, row, &sum, 3e-4);
                undecided += sum.on_a_border;
            }
            assert_in_range(undecided, 0, view.rays.count / 10);
            free_rays(&view.rays);
        }
        rf_stream_close(stream);
    }
    free_capture(&capture);
}

/* How far inside the stored image the outline of the undistorted view stays, in pixels. */
static double clearance(const rf_camera *stored, const rf_camera *pinhole) {
    double least = INFINITY;
    for (uint32_t y = 0; y <= pinhole->height; y++) {
        for (uint32_t x = 0; x <= pinhole->width; x += y % pinhole->height ? pinhole->width : 1) {
            const vector at = stored_point(stored, pinhole, x, y);
            least = fmin(fmin(least, fmin(at.x, stored->width - at.x)),
                         fmin(at.y, stored->height - at.y));
        }
    }
    return least;
}

TEST(focal_lengths_grow_just_enough_to_leave_no_border) {
    const rf_camera cameras[] = {lens_camera(RF_LENS_OPENCV, 0, WIDTH, HEIGHT),
                                 lens_camera(RF_LENS_POLYNOMIAL, 0, WIDTH, HEIGHT)};
    for (size_t grows = 0; grows < COUNT_OF(cameras); grows++) {
        const rf_camera *stored = &cameras[grows];
        test_capture capture =
            one_image_store(render_image((image_spec){WIDTH, HEIGHT, .camera = stored}, 0));
        const rf_view_request request = filtered(1, true);
        rf_view_info info = RF_INIT(rf_view_info);
        assert_ok(rf_store_view_info(capture.store, 0, &request, &info));
        const double margin = clearance(stored, &info.camera);
        assert_int_equal(info.camera.fx != stored->fx, grows);
        check(margin > -0.02 && (!grows || margin < 0.02), "the margin is %g pixels", margin);
        free_capture(&capture);
    }
}

TEST(filtered_crops_are_part_of_the_whole_view) {
    static const rf_lens lenses[] = {RF_LENS_POLYNOMIAL, RF_LENS_FISHEYE624};
    for (size_t choice = 0; choice < 2 * COUNT_OF(lenses); choice++) {
        const rf_camera camera = lens_camera(lenses[choice / 2], 0, WIDE, TALL);
        test_capture capture = one_image_store(render_image(
            (image_spec){WIDE, TALL, 1, 8, RF_DEPTH_U16, MASK_PARTIAL, .camera = &camera}, 0));
        const rf_view_options views = VIEWS(.downscale = 1 + choice % 3, .undistort = choice != 2,
                                            .crop_width = 23, .crop_height = 30);
        rf_view_request request = filtered(views.downscale, views.undistort);
        host_view whole = stored_view(&capture, 0, request);
        rf_stream *stream = open_views(&capture, small_options(), views);
        for (size_t i = 0; i < 25; i++) {
            request.rect = peek_view(stream).rect;
            host_view crop = stored_view(&capture, 0, request);
            assert_part_of(&crop, &whole);
            assert_next_view(stream, &crop);
            free_rays(&crop.rays);
        }
        rf_stream_close(stream);
        free_rays(&whole.rays);
        free_capture(&capture);
    }
}

TEST(lenses_with_a_rim_or_a_fold_are_undistorted_too) {
    static const struct {
        rf_lens lens;
        double focal, terms[2];
    } cases[] = {
        {RF_LENS_OPENCV, 100, {-0.3}},   {RF_LENS_DIVISION, 100, {0.4}},
        {RF_LENS_FISHEYE, 35, {0}},      {RF_LENS_FOV, 40, {0.9}},
        {RF_LENS_EUCM, 40, {0.62, 1.1}}, {RF_LENS_EQUIRECTANGULAR, WIDTH / (2 * M_PI), {0}}};
    for (size_t choice = 0; choice < COUNT_OF(cases); choice++) {
        rf_camera camera = plain_camera(0, WIDTH, WIDTH / 2);
        camera.lens = cases[choice].lens;
        camera.fx = camera.fy = cases[choice].focal;
        memcpy(camera.distortion, cases[choice].terms, sizeof cases[choice].terms);
        test_capture capture = paint_directions(camera);
        host_view view = stored_view(&capture, 0, filtered(1, true));
        size_t ignored = 0;
        for (size_t row = 0; row < view.rays.count; row++) {
            if (view.rays.batch.mask[row])
                assert_near(distance(painted_direction(&view, row), local_direction(&view, row)), 0,
                            0.02, &view, row, "the picture's shift");
            else
                ignored++;
        }
        /* At a fold, the corners are stretched from pixels whose neighbours have no ray. */
        assert_in_range(ignored, 0, camera.lens == RF_LENS_OPENCV ? view.rays.count / 50 : 0);
        free_rays(&view.rays);
        free_capture(&capture);
    }
}

TEST(what_no_zoom_can_fill_is_ignored) {
    rf_camera camera = lens_camera(RF_LENS_POLYNOMIAL, 0, WIDTH, HEIGHT);
    camera.cx = -20;
    const image_spec spec = {WIDTH, HEIGHT, .camera = &camera};
    test_capture capture = one_image_store(render_image(spec, 0));
    host_view view = stored_view(&capture, 0, filtered(1, true));
    size_t ignored = 0;
    for (size_t row = 0; row < view.rays.count; row++) {
        const uint32_t *pixel = view.rays.batch.pixel + 2 * row;
        const vector at = stored_point(&camera, &view.info.camera, pixel[0] + 0.5, pixel[1] + 0.5);
        const double inside = fmin(fmin(at.x, WIDTH - at.x), fmin(at.y, HEIGHT - at.y));
        if (inside > 0 || inside < -0.51)
            assert_near(view.rays.batch.mask[row], inside > 0, 0, &view, row, "the mask");
        ignored += !view.rays.batch.mask[row];
    }
    assert_in_range(ignored, 1, view.rays.count / 2);
    free_rays(&view.rays);
    free_capture(&capture);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(downscaling_averages_blocks_by_alpha),
        cmocka_unit_test(a_transparent_pixel_lends_no_colour_unless_all_are),
        cmocka_unit_test(every_lens_is_undistorted_to_what_a_pinhole_would_see),
        cmocka_unit_test(undistorting_is_bilinear_with_alpha_masks_and_depth),
        cmocka_unit_test(focal_lengths_grow_just_enough_to_leave_no_border),
        cmocka_unit_test(filtered_crops_are_part_of_the_whole_view),
        cmocka_unit_test(lenses_with_a_rim_or_a_fold_are_undistorted_too),
        cmocka_unit_test(what_no_zoom_can_fill_is_ignored),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
