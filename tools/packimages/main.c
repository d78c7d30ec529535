/* packimages: read a dataset's cameras, check them against its images, then pack the pixels. */
#include "check.h"
#include "formats/format.h"
#include "pack.h"
#include "paths.h"
#include "summary.h"

enum { MAX_THREADS = 1024 };

static int parse_options(int argc, char **argv, pack_options *options) {
    const cli_option table[] = {
        {"output", 'o', "STORE", cli_parse_text, &options->output,
         "the store to write; an old one is replaced once the new one is whole"},
        {"images", 0, "DIR", cli_parse_text, &options->images,
         "the folder of the images, if it is not where the dataset says"},
        {"test-every", 0, "N", cli_parse_positive, &options->test_every,
         "put every Nth image in the test split and the rest in train"},
        {"skip-bad", 0, NULL, cli_parse_flag, &options->skip_bad,
         "leave out frames with a missing or damaged image or a bad camera"},
        {"threads", 0, "N", cli_parse_positive, &options->threads,
         "how many images to decode at once (default: all cores)"},
    };
    const cli_command command = {
        .name = "packimages",
        .usage = "DATASET -o STORE",
        .summary = "Packs posed images into a store that rayfeed streams.\n"
                   "DATASET is a folder or its pose file: a transforms.json (Blender, instant-ngp\n"
                   "or nerfstudio) or a COLMAP model (binary or text), with PNG or JPEG images.",
        .operand = "DATASET",
        .options = table,
        .option_count = CLI_COUNT(table),
    };
    options->dataset = cli_parse(&command, argc, argv);
    if (!options->output)
        return cli_usage_error("name the store to write with -o STORE");
    if (options->threads > MAX_THREADS)
        return cli_usage_error("--threads is at most %d", MAX_THREADS);
    if (options->images && !is_folder(options->images))
        return cli_fail("%s is not a folder; --images takes the one that holds the images",
                        options->images);
    if (!options->threads)
        options->threads = rf_cpu_count();
    return CLI_OK;
}

int main(int argc, char **argv) {
    double started = cli_now();
    pack_options options = {0};
    int status = parse_options(argc, argv, &options);
    if (status != CLI_OK)
        return status;

    dataset set = {.options = &options, .scene = RF_INIT(rf_scene)};
    read_dataset(&set);
    bool packed = check_dataset(&set) && pack_dataset(&set);
    if (packed)
        print_summary(&set, cli_now() - started);
    dataset_free(&set);
    return cli_finish(packed ? CLI_OK : CLI_FAILED);
}
