#include "command_line.h"

#include "cli.h"
#include "formats/format.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024, MAX_DOWNSCALE = 64 };

static bool parse_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

static const char *parse_pixel_center(const char *text, void *target) {
    double *center = target;
    return parse_number(text, center) && (*center == 0 || *center == 0.5) ? NULL : "0 or 0.5";
}

static const char *parse_depth_scale(const char *text, void *target) {
    double *scale = target;
    return parse_number(text, scale) && *scale > 0 ? NULL : "a positive number, such as 0.001";
}

static const char *parse_codec(const char *text, void *target) {
    bool *only_levels = target;
    *only_levels = strcmp(text, "levels") == 0;
    return *only_levels || strcmp(text, "auto") == 0 ? NULL : "auto or levels";
}

static const char *parse_factor(const char *text, void *target) {
    double *factor = target;
    return parse_number(text, factor) && *factor > 0 ? NULL : "a positive number, such as 4";
}

/* Reads digits up to `last`, and returns what follows that; NULL if they are no side's length. */
static const char *read_side(const char *text, char last, uint32_t *side) {
    char *end;
    const unsigned long number = strtoul(text, &end, 10);
    *side = (uint32_t)number;
    const bool fits = *text >= '1' && *text <= '9' && number <= RF_MAX_IMAGE_SIDE;
    return fits && *end == last ? end + 1 : NULL;
}

static const char *parse_side(const char *text, void *target) {
    return read_side(text, '\0', target) ? NULL : "a number of pixels from 1 to 65535";
}

static const char *parse_size(const char *text, void *target) {
    rf_resize *resize = target;
    const char *height = read_side(text, 'x', &resize->width);
    return height && read_side(height, '\0', &resize->height)
               ? NULL
               : "a width and a height from 1 to 65535, such as 1600x900";
}

/* The options of a resize that are checked against the others before they join it. */
typedef struct resize_choices {
    uint32_t width;
    const char *filter;
} resize_choices;

static int take_resize_choices(pack_options *options, resize_choices given) {
    static const char *const filters[] = {[RF_FILTER_BICUBIC] = "bicubic",
                                          [RF_FILTER_BILINEAR] = "bilinear",
                                          [RF_FILTER_LANCZOS] = "lanczos",
                                          [RF_FILTER_BOX] = "box"};
    rf_resize *resize = &options->resize;
    if ((resize->height != 0) + (resize->factor != 0) + (given.width != 0) +
            (resize->max_width != 0) + (options->downscale > 1) >
        1)
        return cli_usage_error(
            "give only one of --size, --factor, --width, --max-width and --downscale");
    resize->width = given.width ? given.width : resize->width;
    if (!given.filter)
        return CLI_OK;
    if (!asks_for_resize(options))
        return cli_usage_error("--filter needs --size, --factor, --width or --max-width");
    for (resize->filter = 0; resize->filter < CLI_COUNT(filters); resize->filter++)
        if (strcmp(given.filter, filters[resize->filter]) == 0)
            return CLI_OK;
    return cli_usage_error("--filter is '%s'; give bicubic, bilinear, lanczos or box",
                           given.filter);
}

static int check_options(const pack_options *options) {
    if (!options->output && !options->dry_run)
        return cli_usage_error("name the store to write with -o STORE");
    if (options->model && options->format && strcmp(options->format, "colmap") != 0)
        return cli_usage_error("--model chooses a COLMAP model; leave out --format %s, or --model",
                               options->format);
    if (options->threads > MAX_THREADS)
        return cli_usage_error("--threads is at most %d", MAX_THREADS);
    if (options->downscale > MAX_DOWNSCALE)
        return cli_usage_error("--downscale is at most %d", MAX_DOWNSCALE);
    if (options->splits && options->test_every)
        return cli_usage_error("give only one of --splits and --test-every");
    return CLI_OK;
}

int parse_options(int argc, char **argv, pack_options *options) {
    *options = (pack_options){.pixel_center = NAN, .downscale = 1, .threads = rf_cpu_count()};
    resize_choices choices = {0};
    const cli_option table[] = {
        {"output", 'o', "STORE", cli_parse_text, &options->output,
         "the store to write; an old one is replaced once the new one is whole"},
        {"update", 0, NULL, cli_parse_flag, &options->update,
         "decode only the images that STORE does not hold already"},
        {"dry-run", 0, NULL, cli_parse_flag, &options->dry_run,
         "check the dataset and estimate the store's size, but write nothing"},
        {"codec", 0, "NAME", parse_codec, &options->only_levels,
         "auto (default) keeps a JPEG's own blocks where it can; levels never does"},
        {"downscale", 0, "N", cli_parse_positive, &options->downscale,
         "shrink each side N times, by area average"},
        {"size", 0, "WxH", parse_size, &options->resize,
         "resize each image to this, as Pillow does"},
        {"factor", 0, "X", parse_factor, &options->resize.factor,
         "resize: divide each side by X, and round"},
        {"width", 0, "N", parse_side, &choices.width,
         "resize to this width, as Inria's trainer does"},
        {"max-width", 0, "N", parse_side, &options->resize.max_width,
         "the same, for the images that are wider"},
        {"filter", 0, "NAME", cli_parse_text, &choices.filter,
         "of a resize: bicubic (default), bilinear, lanczos or box"},
        {"test-every", 0, "N", cli_parse_positive, &options->test_every,
         "put every Nth image in the test split and the rest in train"},
        {"splits", 0, "FILE", cli_parse_text, &options->splits,
         "the splits by name: a list of test images, a .json, .csv or .tsv"},
        {"skip-bad", 0, NULL, cli_parse_flag, &options->skip_bad,
         "leave out frames with a missing or damaged file or a bad camera"},
        {"images", 0, "DIR", cli_parse_text, &options->images,
         "the folder of the images, if it is not where the dataset says"},
        {"masks", 0, "DIR", cli_parse_text, &options->masks,
         "a mask for each image: black pixels are left out of training"},
        {"silhouettes", 0, "DIR", cli_parse_text, &options->silhouettes,
         "a silhouette for each image, white on the object: alpha to learn"},
        {"invert-masks", 0, NULL, cli_parse_flag, &options->invert_masks,
         "swap black and white in those two folders, or else in the dataset's own masks"},
        {"no-masks", 0, NULL, cli_parse_flag, &options->no_masks,
         "leave out the dataset's own masks and silhouettes"},
        {"no-depth", 0, NULL, cli_parse_flag, &options->no_depth, "leave out the depth maps"},
        {"depths", 0, "DIR", cli_parse_text, &options->depths, "a depth map for each image"},
        {"depth-scale", 0, "X", parse_depth_scale, &options->depth_scale,
         "scene units in one unit of the depth maps (default: by the format)"},
        {"layer", 0, "NAME=DIR", parse_layer, &options->layers,
         "a further array for each image, such as normals, labels or features; repeatable"},
        {"layer-channels", 0, "WHERE", parse_layer_channels, &options->layers,
         "first or last, for arrays whose shape allows both"},
        {"stretch-layers", 0, NULL, cli_parse_flag, &options->layers.stretch,
         "accept layers that show the whole image in other proportions"},
        {"no-layers", 0, NULL, cli_parse_flag, &options->layers.without_own,
         "leave out the dataset's own layers"},
        {"points", 0, "FILE", cli_parse_text, &options->points,
         "a PLY file of sparse points, in place of the dataset's own"},
        {"format", 0, "NAME", parse_format_name, &options->format,
         "transforms, colmap, meganerf, ... (default: the first that is there)"},
        {"model", 0, "N", cli_parse_text, &options->model,
         "the COLMAP model in sparse/N (default: the largest)"},
        {"pixel-center", 0, "X", parse_pixel_center, &options->pixel_center,
         "0 or 0.5: where the first pixel's centre is (default: by the format)"},
        {"exif-rotate", 0, NULL, cli_parse_flag, &options->exif_rotate,
         "turn images upright by their EXIF tags, if they were calibrated so"},
        {"threads", 0, "N", cli_parse_positive, &options->threads,
         "how many images to decode at once (default: all cores)"},
    };
    const cli_command command = {
        .name = "packimages",
        .usage = "DATASET... -o STORE",
        .summary = "Packs posed images into a store that rayfeed streams. DATASET is a folder as\n"
                   "it was downloaded or exported, or its pose file: transforms.json, COLMAP and\n"
                   "the others under --format. Several datasets go into one store. Paths in\n"
                   "options are also looked for in the dataset. An interrupted pack goes on\n"
                   "where it stopped.",
        .operand = "DATASET",
        .takes_more_operands = true,
        .options = table,
        .option_count = CLI_COUNT(table),
    };
    options->dataset = cli_parse(&command, argc, argv);
    options->more_datasets = argv + optind + 1;
    options->more_dataset_count = (size_t)(argc - optind - 1);
    const int status = take_resize_choices(options, choices);
    return status == CLI_OK ? check_options(options) : status;
}
