/* rayfeed preview: one page with a heading, maps of the cameras and a contact sheet. */
#include "alloc.h"
#include "choice.h"
#include "commands.h"
#include "files.h"
#include "font.h"
#include "layer_samples.h"
#include "map.h"
#include "paths.h"
#include "picture.h"
#include "sheet.h"
#include "store_access.h"
#include "theme.h"

#include <stdlib.h>

enum { PAGE_WIDTH = 1600, MARGIN = 24, CONTENT_WIDTH = PAGE_WIDTH - 2 * MARGIN };
enum { MAP_TOP = 96, MAP_HEIGHT = 600, SHEET_TOP = MAP_TOP + MAP_HEIGHT + GAP };

typedef struct request {
    const char *store_path;
    const char *output_path;
    const char *layer_name;
    uint32_t most_views;
    uint32_t threads;
} request;

static void draw_title(canvas page, const rf_store *store, const char *store_path) {
    const rf_store_info info = store_info(store);
    const rf_scene scene = store_scene(store);
    point at = {MARGIN, MARGIN + TITLE_SIZE};
    at.x = font_draw(page, at, TITLE_SIZE, TEXT_COLOR, path_name(store_path)) + GAP;
    char *facts = format_text("%s, %s, %s%s%s", cli_format_quantity(info.image_count, "image").text,
                              cli_format_quantity(info.pixel_count, "pixel").text,
                              cli_format_bytes(info.file_bytes).text,
                              scene.source[0] ? ", from " : "", scene.source);
    font_draw(page, at, TEXT_SIZE, MUTED_COLOR, facts);
    free(facts);
}

/* Writes the name of an entry at `x`, moves `x` on, and returns the square for its colour. */
static canvas add_to_legend(canvas page, int *x, const char *name, uint64_t count) {
    enum { BASELINE = MAP_TOP - GAP, SIDE = TEXT_SIZE + 2 };
    const canvas swatch = canvas_part(page, *x, BASELINE - SIDE, SIDE, SIDE);
    point at = {*x + SIDE + 8, BASELINE};
    at.x = font_draw(page, at, TEXT_SIZE, TEXT_COLOR, name);
    if (count) {
        at.x += 6;
        at.x = font_draw(page, at, TEXT_SIZE, MUTED_COLOR, cli_format_count(count).text);
    }
    *x = (int)at.x + 2 * GAP;
    return swatch;
}

static bool has_alpha(const rf_store *store) {
    const uint32_t count = store_info(store).image_count;
    for (uint32_t i = 0; i < count; i++)
        if (store_image(store, i).channels % 2 == 0)
            return true;
    return false;
}

static void draw_legend(canvas page, const rf_store *store) {
    const rf_store_info info = store_info(store);
    uint32_t counts[RF_SPLIT_ALL];
    count_splits(store, counts);
    int x = MARGIN;
    for (rf_split split = RF_SPLIT_TRAIN; split < RF_SPLIT_ALL; split++)
        if (counts[split])
            canvas_fill(add_to_legend(page, &x, cli_split_name(split), counts[split]),
                        SPLIT_COLORS[split]);
    if (store_scene(store).has_bounds) {
        const canvas box = add_to_legend(page, &x, "bounds", 0);
        canvas_fill(box, BOUNDS_COLOR);
        canvas_fill(canvas_part(box, 1, 1, box.width - 2, box.height - 2), PAGE_COLOR);
    }
    if (info.point_count)
        canvas_disc(add_to_legend(page, &x, "points", info.point_count), (point){7, 8}, 2,
                    MUTED_COLOR, 1);
    if (info.usable_pixels < info.pixel_count)
        canvas_fill(
            add_to_legend(page, &x, "ignored pixels", info.pixel_count - info.usable_pixels),
            IGNORED_COLOR);
    if (has_alpha(store)) {
        const canvas board = add_to_legend(page, &x, "transparent", 0);
        for (int row = 0; row < board.height; row++)
            for (int column = 0; column < board.width; column++)
                canvas_blend(board, column, row, checker_color(column + 1, row + 1), 1);
    }
}

static int write_page(canvas page, const char *path) {
    _Static_assert(sizeof(rgb) == 3, "pixels are written as they lie in memory");
    const cli_picture picture = {(uint32_t)page.width, (uint32_t)page.height, 3, 8, page.pixels};
    cli_output output;
    if (cli_output_open(&output, path))
        return CLI_FAILED;
    return cli_output_close(&output, cli_encode_png(output.file, path, &picture));
}

static int preview(const request *job, rf_store *store) {
    uint32_t layer = SHEET_NO_LAYER;
    if (job->layer_name && cli_find_layer(store, job->layer_name, &layer))
        return CLI_FAILED;
    const sheet views = sheet_plan(store, layer, job->most_views, CONTENT_WIDTH);
    const int height = SHEET_TOP + views.height + MARGIN;
    const canvas page = {allocate((size_t)PAGE_WIDTH * (size_t)height, sizeof(rgb)), PAGE_WIDTH,
                         height, PAGE_WIDTH};
    canvas_fill(page, PAGE_COLOR);
    draw_title(page, store, job->store_path);
    draw_legend(page, store);
    const bool failed =
        map_draw(canvas_part(page, MARGIN, MAP_TOP, CONTENT_WIDTH, MAP_HEIGHT), store) ||
        sheet_draw(canvas_part(page, MARGIN, SHEET_TOP, CONTENT_WIDTH, views.height), &views,
                   job->threads) ||
        write_page(page, job->output_path);
    free(page.pixels);
    return failed ? CLI_FAILED : CLI_OK;
}

int preview_command(int argc, char **argv) {
    request job = {0};
    const cli_option options[] = {
        {"output", 'o', "FILE", cli_parse_text, (void *)&job.output_path, "the .png file to write"},
        {"views", 0, "N", cli_parse_positive, &job.most_views,
         "the most views to show (default 48, or fewer if they are very large)"},
        {"layer", 0, "NAME", cli_parse_text, (void *)&job.layer_name,
         "draw this layer over the views"},
        {"threads", 0, "N", cli_parse_positive, &job.threads,
         "threads to use (default: all cores)"},
    };
    const cli_command command = {
        .name = "rayfeed preview",
        .usage = "STORE -o FILE.png [options]",
        .summary = "Draws the cameras, bounds and points from above and from the side, and a\n"
                   "contact sheet of the views with their masks.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    job.store_path = cli_parse(&command, argc, argv);
    if (!job.output_path)
        return cli_usage_error("-o FILE.png is missing");
    if (job.most_views > SHEET_MAX_VIEWS)
        return cli_usage_error("--views takes up to %d, not %u", SHEET_MAX_VIEWS, job.most_views);
    if (cli_check_not_the_store(job.output_path, job.store_path))
        return CLI_BAD_USAGE;
    rf_store *store = NULL;
    const bool failed = cli_check(rf_store_open(job.store_path, &store)) || preview(&job, store);
    rf_store_close(store);
    return failed ? CLI_FAILED : CLI_OK;
}
