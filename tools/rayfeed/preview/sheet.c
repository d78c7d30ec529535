#include "sheet.h"

#include "choice.h"
#include "cli.h"
#include "font.h"
#include "layer_samples.h"
#include "overlay.h"
#include "parallel.h"
#include "paths.h"
#include "store_access.h"
#include "theme.h"
#include "thumbnail.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { BORDER = 3, SPACING = 10, LABEL_HEIGHT = 20, HEADING_HEIGHT = 28 };
enum { MIN_COLUMNS = 4, MAX_COLUMNS = 20, USUAL_HEIGHT = 760 };
enum { USUAL_VIEWS = 48, FEWEST_VIEWS = 4 };

/* A few seconds' work for one core. */
static const double AFFORDABLE_PIXELS = 5e8;

/* Each thread holds one image's layer, so very large ones get fewer threads. */
static const size_t AFFORDABLE_LAYER_BYTES = 1 << 30;

/* Of the largest one that may be drawn. */
static size_t layer_bytes(const sheet *plan) {
    const uint32_t count = plan->layer == SHEET_NO_LAYER ? 0 : store_info(plan->store).image_count;
    size_t most = 0;
    for (uint32_t i = 0; i < count; i++) {
        const rf_layer layer = store_layer(plan->store, i, plan->layer);
        most = MAX(most, cli_layer_bytes(&layer));
    }
    return most;
}

static uint32_t affordable_views(const sheet *plan) {
    const rf_store_info info = store_info(plan->store);
    const double pixels = (double)info.pixel_count / info.image_count;
    const double views = AFFORDABLE_PIXELS / (pixels + (double)layer_bytes(plan) / sizeof(rgb));
    return (uint32_t)fmax(FEWEST_VIEWS, fmin(views, USUAL_VIEWS));
}

/* Width over height: the geometric mean, short of shapes that would make a poor grid. */
static double typical_aspect(const sheet *plan) {
    double sum = 0;
    for (uint32_t i = 0; i < plan->view_count; i++) {
        const rf_camera camera = store_image(plan->store, plan->views[i]).camera;
        sum += log((double)camera.width / camera.height);
    }
    return fmax(0.5, fmin(exp(sum / plan->view_count), 3));
}

static int row_pitch(const sheet *plan) {
    return plan->frame_height + LABEL_HEIGHT + SPACING;
}

sheet sheet_plan(const rf_store *store, uint32_t layer, uint32_t most_views, int width) {
    sheet plan = {.store = store, .layer = layer};
    plan.view_count =
        choose_views(store, most_views ? most_views : affordable_views(&plan), plan.views);
    const double aspect = typical_aspect(&plan);
    const double columns = ceil(sqrt(plan.view_count / aspect * width / USUAL_HEIGHT));
    const double rows = ceil(plan.view_count / fmin(columns, MAX_COLUMNS));
    plan.columns = (int)fmax(ceil(plan.view_count / rows), ceil(MIN_COLUMNS / fmin(aspect, 1)));
    plan.frame_width = (width + SPACING) / plan.columns - SPACING;
    plan.frame_height = (int)lround((plan.frame_width - 2 * BORDER) / aspect) + 2 * BORDER;
    const int used_rows = ((int)plan.view_count + plan.columns - 1) / plan.columns;
    plan.height = HEADING_HEIGHT + used_rows * row_pitch(&plan) - SPACING;
    return plan;
}

/* The index, and as much of the end of the file's name as fits. */
static void draw_label(canvas target, uint32_t index, const char *path) {
    cli_label number;
    snprintf(number.text, sizeof number.text, "%u  ", index);
    point at = {0, SMALL_SIZE + 6};
    at.x = font_draw(target, at, SMALL_SIZE, TEXT_COLOR, number.text);
    const char *name = path_name(path);
    name += (size_t)fmax((double)strlen(name) - target.width / 3.0, 0);
    while (*name && at.x + font_width(SMALL_SIZE, name) > target.width)
        name++;
    font_draw(target, at, SMALL_SIZE, MUTED_COLOR, name);
}

typedef struct drawing {
    canvas target;
    const sheet *plan;
} drawing;

static int draw_view(void *context, uint32_t place) {
    const drawing *job = context;
    const sheet *plan = job->plan;
    const int left = (int)place % plan->columns * (plan->frame_width + SPACING);
    const int top = HEADING_HEIGHT + (int)place / plan->columns * row_pitch(plan);
    const int label_top = top + plan->frame_height;
    const rf_image image = store_image(plan->store, plan->views[place]);
    draw_label(canvas_part(job->target, left, label_top, plan->frame_width, LABEL_HEIGHT),
               plan->views[place], image.name);

    const double zoom = fmin((plan->frame_width - 2.0 * BORDER) / image.camera.width,
                             (plan->frame_height - 2.0 * BORDER) / image.camera.height);
    const int width = (int)fmax(round(zoom * image.camera.width), 1);
    const int height = (int)fmax(round(zoom * image.camera.height), 1);
    const canvas frame = canvas_part(job->target, left, label_top - height - 2 * BORDER,
                                     width + 2 * BORDER, height + 2 * BORDER);
    canvas_fill(frame, SPLIT_COLORS[image.split]);
    const canvas picture = canvas_part(frame, BORDER, BORDER, width, height);
    return thumbnail_draw(picture, plan->store, plan->views[place]) ||
           (plan->layer != SHEET_NO_LAYER &&
            overlay_draw(picture, plan->store, plan->views[place], plan->layer));
}

static void name_layers(canvas target, point at, const sheet *plan) {
    const uint32_t count = store_info(plan->store).layer_count;
    if (count)
        at.x =
            font_draw(target, at, TEXT_SIZE, MUTED_COLOR,
                      plan->layer == SHEET_NO_LAYER ? "--layer shows any of:" : "under the layer");
    for (uint32_t i = 0; i < count; i++) {
        if (plan->layer != SHEET_NO_LAYER && plan->layer != i)
            continue;
        at.x += SPACING;
        at.x = font_draw(target, at, TEXT_SIZE, TEXT_COLOR, store_layer(plan->store, 0, i).name);
    }
}

int sheet_draw(canvas target, const sheet *plan, uint32_t threads) {
    const uint32_t image_count = store_info(plan->store).image_count;
    point at = {0, TEXT_SIZE + 4};
    at.x = font_draw(target, at, TEXT_SIZE, TEXT_COLOR, "Views") + GAP;
    if (plan->view_count < image_count) {
        char note[128];
        snprintf(note, sizeof note, "%u of %s, spread evenly", plan->view_count,
                 cli_format_count(image_count).text);
        at.x = font_draw(target, at, TEXT_SIZE, MUTED_COLOR, note) + GAP;
    }
    name_layers(target, at, plan);
    const size_t affordable = MAX(AFFORDABLE_LAYER_BYTES / (layer_bytes(plan) + 1), 1);
    threads = (uint32_t)MIN(threads ? threads : rf_cpu_count(), affordable);
    return cli_parallel_for(plan->view_count, threads, "drawing", draw_view,
                            &(drawing){target, plan});
}
