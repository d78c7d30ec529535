#include "flight.h"

#include "noise.h"

static const double DEGREE = M_PI / 180;
static const double MAX_TILT_DEGREES = 20;
static const double MIN_ALTITUDE_METRES = 80;
static const double MAX_ALTITUDE_METRES = 120;

/* A view covers about 8,000 square metres, so about 80 of them see each point. */
static const double SPACING_METRES = 10;

/* Test views keep off the rim of the square, where fewer training views overlap. */
static const double TEST_SHARE_OF_SIDE = 0.8;

/* The widest lens whose corners the terrain allows at full tilt. */
static double focal_px(const flight *plan) {
    double half_diagonal_px = hypot(plan->width, plan->height) / 2;
    return half_diagonal_px / tan((TERRAIN_MAX_RAY_DEGREES - MAX_TILT_DEGREES) * DEGREE);
}

double flight_pixel_metres(const flight *plan) {
    return (MIN_ALTITUDE_METRES + MAX_ALTITUDE_METRES) / 2 / focal_px(plan);
}

rf_split flight_split(const flight *plan, uint32_t view) {
    return view < plan->train_views ? RF_SPLIT_TRAIN : RF_SPLIT_TEST;
}

/* A stratified random point along a lawnmower path over the unit square. */
static vec3 waypoint(uint32_t stop, uint32_t stops, uint64_t *random) {
    double lines = round(sqrt(stops));
    double line;
    double along = modf((stop + random_between(random, 0, 1)) / stops * lines, &line);
    double across = (line + random_between(random, 0, 1)) / lines;
    return (vec3){fmod(line, 2) == 0 ? along - 0.5 : 0.5 - along, across - 0.5, 0};
}

/* The point on the ground in the middle of a view. */
static vec3 view_target(const flight *plan, const terrain *land, uint32_t view, uint64_t *random) {
    double side = SPACING_METRES * sqrt(plan->train_views);
    vec3 target = flight_split(plan, view) == RF_SPLIT_TRAIN
                      ? scale(waypoint(view, plan->train_views, random), side)
                      : scale(waypoint(view - plan->train_views, plan->test_views, random),
                              side * TEST_SHARE_OF_SIDE);
    target.z = terrain_height(land, target.x, target.y);
    return target;
}

rf_camera flight_camera(const flight *plan, const terrain *land, uint32_t view) {
    uint64_t key = ~plan->seed;
    uint64_t random = random_bits(&key) + view;
    vec3 target = view_target(plan, land, view, &random);
    double altitude = random_between(&random, MIN_ALTITUDE_METRES, MAX_ALTITUDE_METRES);
    double tilt = MAX_TILT_DEGREES * DEGREE * sqrt(random_between(&random, 0, 1));
    double heading = random_between(&random, 0, 2 * M_PI);

    vec3 forward = {sin(tilt) * cos(heading), sin(tilt) * sin(heading), -cos(tilt)};
    vec3 right = {sin(heading), -cos(heading), 0};
    vec3 down = cross(forward, right);
    vec3 position = subtract(target, scale(forward, altitude / cos(tilt)));
    return (rf_camera){
        .width = plan->width,
        .height = plan->height,
        .lens = RF_LENS_PINHOLE,
        .fx = focal_px(plan),
        .fy = focal_px(plan),
        .cx = plan->width / 2.0,
        .cy = plan->height / 2.0,
        .camera_to_world = {{right.x, down.x, forward.x, position.x},
                            {right.y, down.y, forward.y, position.y},
                            {right.z, down.z, forward.z, position.z}},
    };
}
