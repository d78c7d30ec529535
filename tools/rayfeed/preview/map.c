#include "map.h"

#include "choice.h"
#include "cli.h"
#include "font.h"
#include "framing.h"
#include "store_access.h"
#include "theme.h"

enum { PADDING = 60, MAX_FRUSTUMS = 160, CORNERS = 4 };

typedef struct frustum {
    vec3 apex;
    vec3 edges[CORNERS]; /* of unit length, in order around the image */
    rf_split split;
} frustum;

typedef struct map {
    const rf_store *store;
    rf_points points;
    framing view;
    double pixels_per_unit;
    double grid_units; /* from one line to the next */
    frustum frustums[MAX_FRUSTUMS];
    uint32_t frustum_count;
} map;

/* AXIS_RIGHT runs across both panels. */
typedef struct panel {
    const map *scene;
    canvas target;
    int upward_axis;
} panel;

/* The ray through a corner of the image. Where a wide lens has none there, or one that points
 * sideways or back, it is taken from nearer the middle. */
static int find_edge(const rf_camera *camera, int corner, vec3 *edge) {
    enum { STEPS = 16 };
    const vec3 forward = normalize(pose_column(camera, POSE_FORWARD));
    const point side = {corner == 1 || corner == 2 ? 1 : -1, corner >= 2 ? 1 : -1};
    float direction[3];
    rf_batch ray = RF_INIT(rf_batch);
    ray.direction = direction;
    rf_view_request request = RF_INIT(rf_view_request);
    request.device = RF_DEVICE_CPU;
    for (int step = STEPS; step >= 0; step--) {
        request.rect =
            (rf_rect){(uint32_t)((camera->width - 1) * (1 + side.x * step / STEPS) / 2),
                      (uint32_t)((camera->height - 1) * (1 + side.y * step / STEPS) / 2), 1, 1};
        if (cli_check(rf_camera_rays(camera, &request, &ray, NULL)))
            return CLI_FAILED;
        *edge = (vec3){direction[0], direction[1], direction[2]};
        if (dot(*edge, forward) > 0.35)
            return CLI_OK;
    }
    *edge = forward;
    return CLI_OK;
}

static int find_frustums(map *scene) {
    uint32_t views[MAX_FRUSTUMS];
    scene->frustum_count = choose_views(scene->store, MAX_FRUSTUMS, views);
    for (uint32_t i = 0; i < scene->frustum_count; i++) {
        const rf_image image = store_image(scene->store, views[i]);
        frustum *shape = &scene->frustums[i];
        shape->apex = pose_column(&image.camera, POSE_POSITION);
        shape->split = image.split;
        for (int corner = 0; corner < CORNERS; corner++)
            if (find_edge(&image.camera, corner, &shape->edges[corner]))
                return CLI_FAILED;
    }
    return CLI_OK;
}

/* Fits the scene to a panel, and picks 1, 2 or 5 times a power of ten for the grid. */
static void choose_scale(map *scene, int width, int height) {
    const extent *shown = &scene->view.shown;
    double units_per_pixel = 0;
    double farthest = 0;
    for (int axis = 0; axis < AXES; axis++) {
        const double room = (axis == AXIS_RIGHT ? width : height) - 2 * PADDING;
        units_per_pixel = fmax(units_per_pixel, (shown->high[axis] - shown->low[axis]) / room);
        farthest = fmax(farthest, fabs(shown->high[axis]));
    }
    if (units_per_pixel <= 1e-15 * farthest) /* a single point, up to rounding */
        units_per_pixel = 0.01;
    scene->pixels_per_unit = 1 / units_per_pixel;

    const double widest = 140 * units_per_pixel;
    const double power = pow(10, floor(log10(widest)));
    scene->grid_units = power * (widest >= 5 * power ? 5 : widest >= 2 * power ? 2 : 1);
}

static double pixels_from_middle(const map *scene, int axis, vec3 place) {
    const double middle = (scene->view.shown.low[axis] + scene->view.shown.high[axis]) / 2;
    return (dot(place, scene->view.axes[axis]) - middle) * scene->pixels_per_unit;
}

static point project(const panel *side, vec3 place) {
    return (point){side->target.width / 2.0 + pixels_from_middle(side->scene, AXIS_RIGHT, place),
                   side->target.height / 2.0 -
                       pixels_from_middle(side->scene, side->upward_axis, place)};
}

/* Where a line of the given length, in pixels, ends that starts at `from`. */
static point follow(const panel *side, point from, vec3 direction, double pixels) {
    const vec3 *axes = side->scene->view.axes;
    return (point){from.x + pixels * dot(direction, axes[AXIS_RIGHT]),
                   from.y - pixels * dot(direction, axes[side->upward_axis])};
}

static void draw_grid(const panel *side) {
    const canvas target = side->target;
    const double pitch = side->scene->grid_units * side->scene->pixels_per_unit;
    canvas_fill(target, PANEL_COLOR);
    for (int line = 0; line * pitch < fmax(target.width, target.height); line++) {
        const int at = GAP + (int)lround(line * pitch);
        canvas_fill(canvas_part(target, at, 0, 1, target.height), GRID_COLOR);
        if (at <= target.height)
            canvas_fill(canvas_part(target, 0, target.height - at, target.width, 1), GRID_COLOR);
    }
}

static void draw_points(const panel *side) {
    const rf_points *points = &side->scene->points;
    const double radius = points->count < 5000 ? 1.2 : 0.6;
    for (uint64_t i = 0; i < points->count; i += point_stride(points)) {
        const uint8_t *color = &points->color[3 * i];
        /* Lightened, or black ones would not show. */
        canvas_disc(side->target, project(side, point_position(points, i)), radius,
                    rgb_mix((rgb){color[0], color[1], color[2]}, TEXT_COLOR, 0.2), 0.8);
    }
}

static void draw_bounds(const panel *side, const rf_scene *scene) {
    segment edges[12];
    size_t count = 0;
    for (unsigned corner = 0; corner < 8; corner++)
        for (unsigned bit = 1; bit < 8; bit *= 2)
            if (!(corner & bit))
                edges[count++] = (segment){project(side, bounds_corner(scene, corner)),
                                           project(side, bounds_corner(scene, corner | bit))};
    canvas_stroke(side->target, edges, count, 1.3, BOUNDS_COLOR, 0.8);
}

static void draw_frustum(const panel *side, const frustum *shape) {
    const double pixels = fmin(48, 18 + 100 / sqrt(side->scene->frustum_count));
    const point apex = project(side, shape->apex);
    segment lines[2 * CORNERS];
    for (int i = 0; i < CORNERS; i++) {
        const point corner = follow(side, apex, shape->edges[i], pixels);
        lines[i] = (segment){apex, corner};
        lines[CORNERS + i] =
            (segment){corner, follow(side, apex, shape->edges[(i + 1) % CORNERS], pixels)};
    }
    canvas_stroke(side->target, lines, CLI_COUNT(lines), 1, SPLIT_COLORS[shape->split], 0.6);
}

/* Returns how many of the split's cameras lie outside the panel. */
static uint32_t draw_cameras(const panel *side, rf_split split) {
    const map *scene = side->scene;
    for (uint32_t i = 0; i < scene->frustum_count; i++)
        if (scene->frustums[i].split == split)
            draw_frustum(side, &scene->frustums[i]);

    const uint32_t count = store_info(scene->store).image_count;
    const double radius = fmax(0.5, fmin(3, 70 / sqrt(count)));
    uint32_t outside = 0;
    for (uint32_t i = 0; i < count; i++) {
        const rf_image image = store_image(scene->store, i);
        if (image.split != split)
            continue;
        const point at = project(side, pose_column(&image.camera, POSE_POSITION));
        canvas_disc(side->target, at, radius, SPLIT_COLORS[split], 1);
        outside += at.x < 0 || at.x > side->target.width || at.y < 0 || at.y > side->target.height;
    }
    return outside;
}

static void draw_scale_bar(const panel *side) {
    const double y = side->target.height - GAP + 0.5;
    const double left = GAP + 0.5;
    const double right = left + round(side->scene->grid_units * side->scene->pixels_per_unit);
    const segment bar[] = {
        {{left, y}, {right, y}}, {{left, y}, {left, y - 6}}, {{right, y}, {right, y - 6}}};
    canvas_stroke(side->target, bar, CLI_COUNT(bar), 1.2, TEXT_COLOR, 1);
    cli_label label;
    snprintf(label.text, sizeof label.text, "%g unit%s", side->scene->grid_units,
             side->scene->grid_units == 1 ? "" : "s");
    font_draw(side->target, (point){right + 8, y}, SMALL_SIZE, TEXT_COLOR, label.text);
}

/* The world's axes, but for one that points at the viewer. */
static void draw_compass(const panel *side) {
    static const vec3 WORLD_AXES[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    static const char *const NAMES[] = {"x", "y", "z"};
    const point hub = {side->target.width - 41.5, side->target.height - 41.5};
    for (size_t i = 0; i < CLI_COUNT(WORLD_AXES); i++) {
        const segment arm = {hub, follow(side, hub, WORLD_AXES[i], 22)};
        const double pixels = hypot(arm.to.x - hub.x, arm.to.y - hub.y);
        if (pixels < 6)
            continue;
        canvas_stroke(side->target, &arm, 1, 1.2, MUTED_COLOR, 1);
        const point name = follow(side, hub, WORLD_AXES[i], 22 * (pixels + 9) / pixels);
        font_draw(side->target, (point){name.x - 3, name.y + 4}, SMALL_SIZE, MUTED_COLOR, NAMES[i]);
    }
}

static void draw_panel(const panel *side, const char *title) {
    const rf_scene scene = store_scene(side->scene->store);
    draw_grid(side);
    draw_points(side);
    if (scene.has_bounds)
        draw_bounds(side, &scene);
    uint32_t outside = 0;
    for (rf_split split = RF_SPLIT_TRAIN; split < RF_SPLIT_ALL; split++)
        outside += draw_cameras(side, split);
    draw_scale_bar(side);
    draw_compass(side);

    point at = {GAP, GAP + TEXT_SIZE};
    at.x = font_draw(side->target, at, TEXT_SIZE, TEXT_COLOR, title) + GAP;
    if (outside) {
        char note[128];
        snprintf(note, sizeof note, "%s far outside", cli_format_quantity(outside, "camera").text);
        font_draw(side->target, at, TEXT_SIZE, IGNORED_COLOR, note);
    }
}

int map_draw(canvas target, rf_store *store) {
    map scene = {.store = store, .points = RF_INIT(rf_points)};
    if (cli_check(rf_store_get_points(store, &scene.points)) || find_frustums(&scene))
        return CLI_FAILED;
    scene.view = framing_of(store, &scene.points);
    const int width = (target.width - GAP) / 2;
    choose_scale(&scene, width, target.height);
    draw_panel(&(panel){&scene, canvas_part(target, 0, 0, width, target.height), AXIS_AHEAD},
               "From above");
    draw_panel(&(panel){&scene, canvas_part(target, width + GAP, 0, width, target.height), AXIS_UP},
               "From the side");
    return CLI_OK;
}
