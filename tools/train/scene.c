#include "scene.h"

#include "cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS_PER_CELL = 5, UNBOUNDED_LEVELS = 4 };

static const double THINNEST_SIDE = 1e-3; /* of the longest; flat bounds get this much depth */
static const double UNBOUNDED_NEAR = 0.1; /* of the box's side; nearer space would fill with fog */

static int list_views(scene *world, const settings *s, bool *has_alpha) {
    rf_store_info info = RF_INIT(rf_store_info);
    if (cli_check(rf_store_get_info(world->store, &info)))
        return CLI_FAILED;
    world->train_images = calloc(info.image_count, sizeof *world->train_images);
    world->test_images = calloc(info.image_count, sizeof *world->test_images);
    world->cameras = calloc(info.image_count, sizeof *world->cameras);
    if (!world->train_images || !world->test_images || !world->cameras)
        return cli_fail("%s: out of memory for the list of its views", s->path);

    for (uint32_t index = 0; index < info.image_count; index++) {
        rf_image image = RF_INIT(rf_image);
        if (cli_check(rf_store_get_image(world->store, index, &image)))
            return CLI_FAILED;
        if (image.usable_pixels == 0)
            continue;
        if (image.split == s->test_split || s->test_split == RF_SPLIT_ALL)
            world->test_images[world->test_count++] = index;
        if (image.split == RF_SPLIT_TRAIN) {
            world->cameras[world->train_count] = image.camera;
            world->train_images[world->train_count++] = index;
            *has_alpha |= image.channels % 2 == 0;
        }
    }
    if (world->train_count == 0)
        return cli_fail("%s has no pixel to train on; check the dataset's splits and masks",
                        s->path);
    return CLI_OK;
}

static int choose_test_views(scene *world, const settings *s) {
    const char *split = cli_split_name(s->test_split);
    const char *remedy = "pack it with --test-every 8, or pass --test-split train";
    if (world->test_count == 0 && s->renders)
        return cli_fail("%s has no %s views to render; %s", s->path, split, remedy);
    if (world->test_count == 0)
        cli_warn("%s has no %s views, so there will be no PSNR; %s", s->path, split, remedy);
    if (s->test_views && s->test_views < world->test_count) {
        for (uint64_t i = 0; i < s->test_views; i++)
            world->test_images[i] = world->test_images[i * world->test_count / s->test_views];
        world->test_count = s->test_views;
    }
    return CLI_OK;
}

/* How far a point lies ahead of a camera, along its axis. */
static double depth_of(const rf_camera *camera, const double point[3]) {
    double depth = 0;
    for (int axis = 0; axis < 3; axis++)
        depth +=
            (point[axis] - camera->camera_to_world[axis][3]) * camera->camera_to_world[axis][2];
    return depth;
}

/* The point nearest to all the cameras' axes, by projecting it onto them again and again. Where
 * the axes are parallel it stays among the cameras. */
static void find_focus(const scene *world, double focus[3]) {
    for (int round = 0; round < 200; round++) {
        double mean[3] = {0};
        for (uint32_t i = 0; i < world->train_count; i++) {
            const rf_camera *camera = &world->cameras[i];
            double depth = round ? fmax(depth_of(camera, focus), 0) : 0;
            for (int axis = 0; axis < 3; axis++)
                mean[axis] +=
                    camera->camera_to_world[axis][3] + depth * camera->camera_to_world[axis][2];
        }
        for (int axis = 0; axis < 3; axis++)
            focus[axis] = mean[axis] / world->train_count;
    }
}

static double distance_to(const rf_camera *camera, const double point[3]) {
    const double(*pose)[4] = camera->camera_to_world;
    return hypot(hypot(pose[0][3] - point[0], pose[1][3] - point[1]), pose[2][3] - point[2]);
}

static double mean_distance_to_focus(const scene *world) {
    double focus[3] = {0}, sum = 0;
    find_focus(world, focus);
    for (uint32_t i = 0; i < world->train_count; i++)
        sum += distance_to(&world->cameras[i], focus);
    return sum / world->train_count;
}

/* A cube around the focus that just fills the average view. */
static void guess_bounds(scene *world) {
    double focus[3] = {0}, half_side = 0;
    find_focus(world, focus);
    for (uint32_t i = 0; i < world->train_count; i++) {
        const rf_camera *camera = &world->cameras[i];
        double spread = fmax(camera->width / fabs(camera->fx), camera->height / fabs(camera->fy));
        half_side += distance_to(camera, focus) * fmin(spread / 2, 1) / world->train_count;
    }
    /* Cameras that all stand in one place give no scale, and need none. */
    if (half_side < 1e-6)
        half_side = 1;
    for (int axis = 0; axis < 3; axis++) {
        world->bounds[0][axis] = focus[axis] - half_side;
        world->bounds[1][axis] = focus[axis] + half_side;
    }
}

static bool holds_a_camera(const scene *world) {
    for (uint32_t i = 0; i < world->train_count; i++) {
        bool inside = true;
        for (int axis = 0; axis < 3; axis++) {
            double place = world->cameras[i].camera_to_world[axis][3];
            inside &= place > world->bounds[0][axis] && place < world->bounds[1][axis];
        }
        if (inside)
            return true;
    }
    return false;
}

static int choose_bounds(scene *world, const settings *s, bool has_alpha) {
    rf_scene stored = RF_INIT(rf_scene);
    if (cli_check(rf_store_get_scene(world->store, &stored)))
        return CLI_FAILED;
    if (s->has_bounds) {
        memcpy(world->bounds, s->bounds, sizeof world->bounds);
    } else if (stored.has_bounds) {
        memcpy(world->bounds[0], stored.bounds_min, sizeof stored.bounds_min);
        memcpy(world->bounds[1], stored.bounds_max, sizeof stored.bounds_max);
    } else {
        guess_bounds(world);
    }
    bool seen_from_outside = (s->has_bounds || stored.has_bounds) && !holds_a_camera(world);
    world->unbounded =
        s->kind == SCENE_AUTO ? !has_alpha && !seen_from_outside : s->kind == SCENE_UNBOUNDED;
    return CLI_OK;
}

/* The grid has about as many cells as a cube of the given resolution, and they are cubes too. */
static int lay_out_space(scene *world, const settings *s) {
    const double *low = world->bounds[0], *high = world->bounds[1];
    double longest = fmax(high[0] - low[0], fmax(high[1] - low[1], high[2] - low[2]));
    if (!isnormal(longest))
        return cli_fail("%s: the scene's bounds have no usable size; pass --bounds", s->path);
    double half[3];
    for (int axis = 0; axis < 3; axis++) {
        half[axis] = fmax((high[axis] - low[axis]) / longest, THINNEST_SIDE);
        world->transform[axis][axis] = 2 / longest;
        world->transform[axis][3] = -(low[axis] + high[axis]) / longest;
    }
    double cube_side = 2 * cbrt(half[0] * half[1] * half[2]);
    double cell_side = cube_side / s->grid_resolution;

    world->grid = RF_INIT(rf_grid_options);
    world->grid.device = s->stream.device;
    for (int axis = 0; axis < 3; axis++) {
        world->grid.box.min[axis] = (float)-half[axis];
        world->grid.box.max[axis] = (float)half[axis];
        world->grid.resolution[axis] =
            (uint32_t)fmin(fmax(round(2 * half[axis] / cell_side), 1), RF_MAX_GRID_SIDE);
    }

    world->march = RF_INIT(rf_march_options);
    world->march.step_size = (float)(cell_side / STEPS_PER_CELL);
    world->march.seed = s->stream.seed;
    if (world->unbounded) {
        world->grid.levels = UNBOUNDED_LEVELS;
        world->march.cone_angle = 1 / (float)s->grid_resolution;
        world->march.near = (float)(UNBOUNDED_NEAR * cube_side);
        world->damping_distance = (float)(mean_distance_to_focus(world) * 2 / longest);
    }
    return CLI_OK;
}

int scene_open(scene *world, const settings *s) {
    *world = (scene){0};
    bool has_alpha = false;
    return cli_check(rf_store_open(s->path, &world->store)) || list_views(world, s, &has_alpha) ||
           choose_test_views(world, s) || choose_bounds(world, s, has_alpha) ||
           lay_out_space(world, s);
}

void scene_close(scene *world) {
    free(world->cameras);
    free(world->test_images);
    free(world->train_images);
    rf_store_close(world->store);
}
