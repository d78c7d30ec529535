/* rayfeed-demo-scene: renders the built-in scene as a dataset in Blender's layout. */
#include "cli.h"
#include "files.h"
#include "json_output.h"
#include "parallel.h"
#include "picture.h"
#include "scene.h"

#include <stdlib.h>

enum { SAMPLES_PER_SIDE = 3, TEST_EVERY = 6, MAX_SIDE_PX = 8192 };

static const double CAMERA_DISTANCE = 4;
static const double FIELD_OF_VIEW = 0.77;

typedef struct dataset {
    const char *folder;
    uint32_t view_count;
    uint32_t side_px;
    scene world;
} dataset;

/* Blender's axes: the camera looks along -back. */
typedef struct pose {
    vec3 right, up, back, position;
} pose;

/* Steps of the golden angle spread any number of views evenly over a band of the sky. */
static pose view_pose(const dataset *set, uint32_t view) {
    double azimuth = view * M_PI * (3 - sqrt(5));
    double rise = 0.1 + 0.8 * (view + 0.5) / set->view_count;
    double reach = sqrt(1 - rise * rise);
    vec3 back = {reach * cos(azimuth), reach * sin(azimuth), rise};
    vec3 right = normalize(cross((vec3){0, 0, 1}, back));
    return (pose){right, cross(back, right), back, scale(back, CAMERA_DISTANCE)};
}

static rf_split view_split(uint32_t view) {
    return view % TEST_EVERY == TEST_EVERY / 2 ? RF_SPLIT_TEST : RF_SPLIT_TRAIN;
}

static cli_label view_file(uint32_t view, const char *extension) {
    cli_label name;
    snprintf(name.text, sizeof name.text, "%s/r_%03u%s", cli_split_name(view_split(view)), view,
             extension);
    return name;
}

/* Alpha is the share of the samples that hit, and the colour is their mean. */
static void render_pixel(const dataset *set, const pose *camera, uint32_t x, uint32_t y,
                         uint8_t rgba[4]) {
    double half_side = set->side_px / 2.0;
    double focal_px = half_side / tan(FIELD_OF_VIEW / 2);
    vec3 sum = {0, 0, 0};
    int hits = 0;
    for (int row = 0; row < SAMPLES_PER_SIDE; row++) {
        for (int column = 0; column < SAMPLES_PER_SIDE; column++) {
            double right = (x + (column + 0.5) / SAMPLES_PER_SIDE - half_side) / focal_px;
            double up = (half_side - y - (row + 0.5) / SAMPLES_PER_SIDE) / focal_px;
            vec3 offset = add(scale(camera->right, right), scale(camera->up, up));
            vec3 direction = normalize(subtract(offset, camera->back));
            vec3 color;
            if (scene_trace(&set->world, camera->position, direction, &color)) {
                sum = add(sum, color);
                hits++;
            }
        }
    }
    vec3 mean = scale(sum, hits ? 255.0 / hits : 0);
    rgba[0] = (uint8_t)lround(mean.x);
    rgba[1] = (uint8_t)lround(mean.y);
    rgba[2] = (uint8_t)lround(mean.z);
    rgba[3] = (uint8_t)lround(255.0 * hits / (SAMPLES_PER_SIDE * SAMPLES_PER_SIDE));
}

static int write_view(void *context, uint32_t view) {
    const dataset *set = context;
    char path[PATH_MAX];
    if (cli_join_path(path, set->folder, view_file(view, ".png").text))
        return CLI_FAILED;
    size_t side = set->side_px;
    uint8_t *rgba = malloc(side * side * 4);
    if (!rgba)
        return cli_fail("%s: out of memory; try a smaller --size", path);

    pose camera = view_pose(set, view);
    for (uint32_t y = 0; y < side; y++)
        for (uint32_t x = 0; x < side; x++)
            render_pixel(set, &camera, x, y, &rgba[4 * (y * side + x)]);
    const cli_picture picture = {set->side_px, set->side_px, 4, 8, rgba};
    int status = cli_write_png(path, &picture, CLI_REPLACE_EXISTING);
    free(rgba);
    return status;
}

static json_object *frame_json(const dataset *set, uint32_t view) {
    pose p = view_pose(set, view);
    const double matrix[4][4] = {{p.right.x, p.up.x, p.back.x, p.position.x},
                                 {p.right.y, p.up.y, p.back.y, p.position.y},
                                 {p.right.z, p.up.z, p.back.z, p.position.z},
                                 {0, 0, 0, 1}};
    json_object *frame = cli_json_object();
    cli_json_set_text(frame, "file_path", view_file(view, "").text);
    cli_json_set(frame, "transform_matrix", cli_json_matrix(matrix, 4));
    return frame;
}

static int write_poses(const dataset *set, rf_split split, const char *name) {
    char path[PATH_MAX];
    cli_output output;
    if (cli_join_path(path, set->folder, name) || cli_output_open(&output, path))
        return CLI_FAILED;
    json_object *frames = cli_json_array();
    for (uint32_t view = 0; view < set->view_count; view++)
        if (view_split(view) == split)
            cli_json_append(frames, frame_json(set, view));
    json_object *json = cli_json_object();
    cli_json_set_number(json, "camera_angle_x", FIELD_OF_VIEW);
    cli_json_set(json, "frames", frames);
    cli_json_print(output.file, json);
    return cli_output_close(&output, CLI_OK);
}

int main(int argc, char **argv) {
    dataset set = {.view_count = 48, .side_px = 128, .world = scene_make()};
    const cli_option options[] = {
        {"views", 0, "N", cli_parse_positive, &set.view_count,
         "how many views; every sixth is for testing (default 48)"},
        {"size", 0, "PIXELS", cli_parse_positive, &set.side_px, "width and height (default 128)"},
    };
    const cli_command command = {
        .name = "rayfeed-demo-scene",
        .usage = "DIR [--views N] [--size PIXELS]",
        .summary = "Renders a small built-in scene to PNG files and poses in Blender's layout.",
        .operand = "DIR",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    set.folder = cli_parse(&command, argc, argv);
    if (set.view_count < TEST_EVERY || set.view_count > RF_MAX_IMAGES)
        return cli_usage_error("--views must be from %d to %d", TEST_EVERY, RF_MAX_IMAGES);
    if (set.side_px > MAX_SIDE_PX)
        return cli_usage_error("--size must be at most %d", MAX_SIDE_PX);

    if (cli_parallel_for(set.view_count, 0, "rendering", write_view, &set) ||
        write_poses(&set, RF_SPLIT_TRAIN, "transforms_train.json") ||
        write_poses(&set, RF_SPLIT_TEST, "transforms_test.json"))
        return CLI_FAILED;
    cli_print_text(stdout, set.folder);
    printf(": %u views of %ux%u\n", set.view_count, set.side_px, set.side_px);
    return cli_finish(CLI_OK);
}
