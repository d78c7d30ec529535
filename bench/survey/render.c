/* Rays are traced on a lattice of pixels, and the ground between them is interpolated. */
#include "render.h"

#include "alloc.h"

#include <stdlib.h>

/* Nodes then lie about half a metre apart, at any image size. */
enum { NODES_PER_DIAGONAL = 256 };

/* More than the ground bulges between nodes. */
static const double MARGIN_METRES = 0.25;

typedef struct renderer {
    const terrain *land;
    const rf_camera *camera;
    uint32_t step_px;
    uint32_t columns;      /* of nodes */
    ground *above, *below; /* two rows of nodes */
    ground *spots;         /* one row of pixels */
    extent seen;
} renderer;

extent extent_join(extent a, extent b) {
    return (extent){{fmin(a.min.x, b.min.x), fmin(a.min.y, b.min.y), fmin(a.min.z, b.min.z)},
                    {fmax(a.max.x, b.max.x), fmax(a.max.y, b.max.y), fmax(a.max.z, b.max.z)}};
}

/* The pixel of the next node, in a row or column of `size`. The last pixel is always a node. */
static uint32_t next_node(const renderer *view, uint32_t pixel, uint32_t size) {
    return pixel + view->step_px < size ? pixel + view->step_px : size - 1;
}

vec3 pixel_direction(const rf_camera *camera, uint32_t x, uint32_t y) {
    vec3 right = scale(pose_column(camera, POSE_RIGHT), (x + 0.5 - camera->cx) / camera->fx);
    vec3 down = scale(pose_column(camera, POSE_DOWN), (y + 0.5 - camera->cy) / camera->fy);
    return add(add(right, down), pose_column(camera, POSE_FORWARD));
}

static void trace_nodes(renderer *view, uint32_t y, ground *nodes) {
    vec3 origin = pose_column(view->camera, POSE_POSITION);
    double height = 0;
    double rise = 0;
    for (uint32_t column = 0, x = 0; column < view->columns; column++) {
        vec3 direction = pixel_direction(view->camera, x, y);
        vec3 point = terrain_intersect(view->land, origin, direction, height + rise);
        rise = column ? point.z - height : 0;
        height = point.z;
        nodes[column] = terrain_ground(view->land, point);
        view->seen = extent_join(view->seen, (extent){point, point});
        x = next_node(view, x, view->camera->width);
    }
}

/* Paints the row that lies `share` of the way from the nodes above to those below. */
static void paint_row(const renderer *view, float share, uint8_t *rgb) {
    uint32_t width = view->camera->width;
    ground left = ground_between(&view->above[0], &view->below[0], share);
    for (uint32_t column = 1, x = 0; column < view->columns; column++) {
        ground right = ground_between(&view->above[column], &view->below[column], share);
        uint32_t span = next_node(view, x, width) - x;
        float per_pixel = 1.0F / (float)span;
        for (uint32_t i = 0; i < span; i++)
            view->spots[x++] = ground_between(&left, &right, (float)i * per_pixel);
        left = right;
    }
    view->spots[width - 1] = left;
    terrain_paint(view->land, view->spots, width, rgb);
}

extent render_view(const terrain *land, const rf_camera *camera, uint8_t *rgb) {
    renderer view = {.land = land, .camera = camera, .seen = EXTENT_EMPTY};
    view.step_px = (uint32_t)fmax(1, hypot(camera->width, camera->height) / NODES_PER_DIAGONAL);
    view.columns = 1 + (camera->width - 1 + view.step_px - 1) / view.step_px;
    view.above = allocate(view.columns, sizeof(ground));
    view.below = allocate(view.columns, sizeof(ground));
    view.spots = allocate(camera->width, sizeof(ground));

    size_t row_bytes = (size_t)camera->width * 3;
    trace_nodes(&view, 0, view.below);
    for (uint32_t y = 0; y + 1 < camera->height;) {
        ground *spare = view.above;
        view.above = view.below;
        view.below = spare;
        uint32_t span = next_node(&view, y, camera->height) - y;
        trace_nodes(&view, y + span, view.below);
        for (uint32_t i = 0; i < span; i++)
            paint_row(&view, (float)i / (float)span, rgb + row_bytes * y++);
    }
    paint_row(&view, 1, rgb + row_bytes * (camera->height - 1));

    free(view.spots);
    free(view.below);
    free(view.above);
    vec3 margin = {MARGIN_METRES, MARGIN_METRES, MARGIN_METRES};
    return (extent){subtract(view.seen.min, margin), add(view.seen.max, margin)};
}
