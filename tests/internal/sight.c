/* What a rectangle of pixels can see, against each of its rays. */
#include "geometry/sight.h"
#include "geometry/ray.h"
#include "support/lenses.h"

enum { WIDTH = 120, HEIGHT = 80, SIDE = 20, CAMERAS = 24, BOXES = 12 };

/* From a long lens to one whose rim is well within the image, with any principal point and pose. */
static rf_camera random_camera(rf_lens lens, uint64_t *key) {
    rf_camera camera = lens_camera(lens, 0, WIDTH, HEIGHT);
    camera.fx = 12 * expf(random_between(key, 0, 3.5));
    camera.fy = camera.fx * random_between(key, 0.8, 1.25);
    camera.cx = random_between(key, 0, WIDTH);
    camera.cy = random_between(key, 0, HEIGHT);
    camera.skew = camera.fx * random_between(key, -0.05, 0.05);
    const bool polynomial = lens >= RF_LENS_OPENCV && lens <= RF_LENS_FISHEYE624;
    for (size_t i = 0; i < COUNT_OF(camera.distortion); i++)
        camera.distortion[i] *=
            polynomial ? random_between(key, -4, 4) : random_between(key, 0.5, 1.5);
    const double turn = random_between(key, 0, 7), tilt = random_between(key, 0, 7);
    const double axes[3][3] = {{cos(turn), -sin(turn) * cos(tilt), sin(turn) * sin(tilt)},
                               {sin(turn), cos(turn) * cos(tilt), -cos(turn) * sin(tilt)},
                               {0, sin(tilt), cos(tilt)}};
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            camera.camera_to_world[row][column] =
                axes[row][column] + random_between(key, -0.1, 0.1);
        camera.camera_to_world[row][3] = random_between(key, -5, 5);
    }
    return camera;
}

typedef struct {
    double origin[3], directions[WIDTH * HEIGHT][3]; /* zero where there is no ray */
} all_rays;

static void trace_all(all_rays *rays, const rf_device_camera *camera) {
    for (int axis = 0; axis < 3; axis++)
        rays->origin[axis] = camera->pose[axis][3];
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++) {
        float found[3];
        rf_write_ray(&(rf_batch){.direction = found}, 0, camera, i % WIDTH, i / WIDTH);
        for (int axis = 0; axis < 3; axis++)
            rays->directions[i][axis] = found[axis];
    }
}

static bool hits(const all_rays *rays, uint32_t pixel, const rf_box *box) {
    double enter = 0, leave = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        const double low = (box->min[axis] - rays->origin[axis]) / rays->directions[pixel][axis];
        const double high = (box->max[axis] - rays->origin[axis]) / rays->directions[pixel][axis];
        enter = RF_MAX(enter, RF_MIN(low, high));
        leave = RF_MIN(leave, RF_MAX(low, high));
    }
    return enter <= leave && leave < INFINITY;
}

/* Specks, slabs and rods on some ray. Half are on one at the rim of the lens or of the image. */
static rf_box random_box(const all_rays *rays, uint64_t *key) {
    uint32_t pixel = (uint32_t)(scramble(++*key) % (WIDTH * HEIGHT));
    const bool at_rim = scramble(++*key) % 2;
    while (at_rim && (pixel + 1) % WIDTH && rays->directions[pixel + 1][0] != 0)
        pixel++;
    const double distance = random_between(key, 1, 30);
    const double largest = random_between(key, -8, 2);
    rf_box box;
    for (int axis = 0; axis < 3; axis++) {
        const double on_ray = rays->origin[axis] + distance * rays->directions[pixel][axis];
        box.min[axis] = (float)(on_ray - expf(random_between(key, -9, largest)));
        box.max[axis] = (float)(on_ray + expf(random_between(key, -9, largest)));
    }
    return box;
}

typedef struct {
    uint32_t seeing, kept, all;
} tally;

static void check_box(tally *counts, const rf_camera *camera, const rf_world *world,
                      const all_rays *rays, rf_box box) {
    rf_sight *sight = rf_sight_create(&box);
    assert_non_null(sight);
    rf_sight_set_camera(sight, camera, world);
    bool any = false;
    for (uint32_t y = 0; y < HEIGHT; y += SIDE) {
        for (uint32_t x = 0; x < WIDTH; x += SIDE) {
            bool sees = false, has_rays = false;
            for (uint32_t i = 0; i < SIDE * SIDE && !sees; i++) {
                const uint32_t pixel = (y + i / SIDE) * WIDTH + x + i % SIDE;
                has_rays |= rays->directions[pixel][0] != 0;
                sees = hits(rays, pixel, &box);
            }
            const bool kept = rf_sight_may_hit(sight, (rf_rect){x, y, SIDE, SIDE});
            check(kept || !sees, "a %s lens of focal length %g loses the square at (%u, %u)",
                  rf_lens_name(camera->lens), camera->fx, x, y);
            any |= sees;
            counts->seeing += sees;
            counts->kept += kept && has_rays;
            counts->all += has_rays;
        }
    }
    assert_true(!any || rf_sight_may_hit(sight, (rf_rect){0, 0, WIDTH, HEIGHT}));
    free(sight);
}

/* A checkpoint of a stream with a region is refused if any answer changes. */
static const uint32_t released_kept[LENS_COUNT] = {346, 958, 945, 490, 814, 1023, 329, 863, 422};

TEST(no_lens_loses_a_ray_that_hits_or_keeps_much_that_misses) {
    all_rays *rays = allocate(1, sizeof *rays);
    for (rf_lens lens = 0; lens < (rf_lens)LENS_COUNT; lens++) {
        tally counts = {0};
        for (uint64_t i = 0, key = (uint64_t)lens << 32; i < CAMERAS; i++) {
            const rf_camera camera = random_camera(lens, &key);
            rf_world world;
            assert_ok(rf_world_init(&world, i % 2 ? test_transform : NULL));
            const rf_device_camera moved = rf_device_camera_of(&camera, &world);
            trace_all(rays, &moved);
            for (int box = 0; box < BOXES; box++)
                check_box(&counts, &camera, &world, rays, random_box(rays, &key));
        }
        check(counts.seeing > CAMERAS * BOXES / 2 && counts.kept - counts.seeing < counts.all / 25,
              "a %s lens keeps %u of %u squares, and %u see their box", rf_lens_name(lens),
              counts.kept, counts.all, counts.seeing);
        assert_int_equal(counts.kept, released_kept[lens]);
    }
    free(rays);
}

static bool sees_box(rf_box box) {
    const rf_camera camera = {WIDTH,
                              HEIGHT,
                              .fx = 100,
                              .fy = 100,
                              .cx = 60,
                              .cy = 40,
                              .camera_to_world = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    rf_sight *sight = rf_sight_create(&box);
    assert_non_null(sight);
    rf_sight_set_camera(sight, &camera, &rf_same_world);
    const bool sees = rf_sight_may_hit(sight, (rf_rect){0, 0, WIDTH, HEIGHT});
    free(sight);
    return sees;
}

TEST(a_box_around_the_camera_is_seen_and_one_behind_it_is_not) {
    assert_true(sees_box((rf_box){{-1, -1, -1}, {1, 1, 1e-6F}}));
    assert_true(sees_box((rf_box){{0, 0, 0}, {1, 1, 1}}));
    assert_false(sees_box((rf_box){{-1e9F, -1e9F, -2}, {1e9F, 1e9F, -1}}));
    assert_false(sees_box((rf_box){{-1e-4F, -1e-4F, -9}, {1e-4F, 1e-4F, -8}}));
}

TEST(a_box_may_be_all_but_endless_along_an_axis) {
    assert_true(sees_box((rf_box){{5.9F, -1e15F, 9}, {7, 1e15F, 10}}));
    assert_false(sees_box((rf_box){{6.3F, -1e15F, 9}, {7, 1e15F, 10}}));
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_lens_loses_a_ray_that_hits_or_keeps_much_that_misses),
        cmocka_unit_test(a_box_around_the_camera_is_seen_and_one_behind_it_is_not),
        cmocka_unit_test(a_box_may_be_all_but_endless_along_an_axis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
