#include "command_line.h"

#include "cli.h"
#include "formats/format.h"
#include "paths.h"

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

static int check_folder(const char *path, const char *option) {
    if (path && !is_folder(path))
        return cli_fail("%s is not a folder; --%s takes the one that holds the %s", path, option,
                        option);
    return CLI_OK;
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
    return check_folder(options->images, "images") || check_folder(options->masks, "masks") ||
           check_folder(options->silhouettes, "silhouettes");
}

int parse_options(int argc, char **argv, pack_options *options) {
    *options = (pack_options){.pixel_center = NAN, .downscale = 1, .threads = rf_cpu_count()};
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
        {"test-every", 0, "N", cli_parse_positive, &options->test_every,
         "put every Nth image in the test split and the rest in train"},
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
        {"depth-scale", 0, "X", parse_depth_scale, &options->depth_scale,
         "scene units in one unit of the depth maps (default: by the format)"},
        {"format", 0, "NAME", parse_format_name, &options->format,
         "transforms, colmap, nsvf, idr or llff (default: the first that is there)"},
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
        .usage = "DATASET -o STORE",
        .summary = "Packs posed images into a store that rayfeed streams. DATASET is a folder or\n"
                   "its pose file: transforms.json, COLMAP, NSVF, IDR/NeuS or LLFF, with PNG,\n"
                   "JPEG, TIFF or WebP images. An interrupted pack goes on where it stopped.",
        .operand = "DATASET",
        .options = table,
        .option_count = CLI_COUNT(table),
    };
    options->dataset = cli_parse(&command, argc, argv);
    return check_options(options);
}
