/* rayfeed export: a store back into image files and a transforms.json. */
#include "cli.h"
#include "commands.h"
#include "files.h"
#include "layout.h"
#include "nerfstudio.h"
#include "parallel.h"
#include "planes.h"
#include "ply.h"
#include "store_access.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

/* Each thread holds one decoded image, so very large ones get fewer threads. */
#define DECODED_BYTES_LIMIT (UINT64_C(1) << 30)

/* In a folder that starts empty, nothing can be overwritten and no link leads elsewhere. */
static int check_folder_is_unused(const char *path) {
    DIR *folder = opendir(path);
    if (!folder && errno == ENOENT)
        return CLI_OK;
    if (!folder)
        return cli_fail("%s: %s; give -o a new or empty folder", path, strerror(errno));
    bool is_empty = true;
    for (const struct dirent *entry; is_empty && (entry = readdir(folder));)
        is_empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(folder);
    return is_empty ? CLI_OK : cli_fail("%s is not empty; give -o a new or empty folder", path);
}

static uint32_t affordable_threads(const rf_store *store, uint32_t wanted) {
    uint32_t threads = wanted ? wanted : rf_cpu_count();
    uint32_t count = store_info(store).image_count;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t affordable = DECODED_BYTES_LIMIT / planes_bytes(store, i);
        if (affordable < threads)
            threads = affordable ? (uint32_t)affordable : 1;
    }
    return threads;
}

static int export_image(void *context, uint32_t index) {
    return planes_write(context, index);
}

static int export_poses(const export_layout *layout) {
    char path[PATH_MAX];
    cli_output output;
    if (cli_join_path(path, layout->folder, EXPORT_POSE_FILE) || cli_output_open(&output, path))
        return CLI_FAILED;
    nerfstudio_print(output.file, layout);
    return cli_output_close(&output, CLI_OK);
}

static int export_store(rf_store *store, const char *folder, uint32_t threads) {
    if (check_folder_is_unused(folder))
        return CLI_FAILED;
    nerfstudio_warn_of_extensions(store);
    export_layout layout = layout_new(store, folder);
    const uint32_t count = store_info(store).image_count;
    /* The poses come last: a folder that has them is complete. */
    const bool failed = cli_parallel_for(count, affordable_threads(store, threads), "exporting",
                                         export_image, &layout) ||
                        ply_write_points(store, folder) || export_poses(&layout);
    layout_free(&layout);
    if (failed)
        return CLI_FAILED;
    cli_print_text(stdout, folder);
    printf(": %s and " EXPORT_POSE_FILE "\n", cli_format_quantity(count, "image").text);
    return CLI_OK;
}

int export_command(int argc, char **argv) {
    const char *folder = NULL;
    uint32_t threads = 0;
    const cli_option options[] = {
        {"output", 'o', "DIR", cli_parse_text, (void *)&folder, "a new or empty folder"},
        {"threads", 0, "N", cli_parse_positive, &threads, "threads to use (default: all cores)"},
    };
    const cli_command command = {
        .name = "rayfeed export",
        .usage = "STORE -o DIR [--threads N]",
        .summary = "Writes a store's images, masks, depth, layers and points as files, and the\n"
                   "rest as nerfstudio's transforms.json. packimages gets the same rays from them.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    const char *store_path = cli_parse(&command, argc, argv);
    if (!folder)
        return cli_usage_error("-o DIR is missing");

    rf_store *store = NULL;
    if (cli_check(rf_store_open(store_path, &store)))
        return CLI_FAILED;
    const int status = export_store(store, folder, threads);
    rf_store_close(store);
    return status;
}
