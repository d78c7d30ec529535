/* rayfeed export: a store back into PNG files and a transforms.json. */
#include "cli.h"
#include "commands.h"
#include "export_names.h"
#include "files.h"
#include "nerfstudio.h"
#include "parallel.h"
#include "picture.h"
#include "store_access.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Each thread holds one decoded image, so very large ones get fewer threads. */
#define DECODED_BYTES_LIMIT (UINT64_C(1) << 30)

typedef struct export_job {
    rf_store *store;
    const char *folder;
    char **names;
} export_job;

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

static size_t decoded_bytes(const rf_image *image) {
    return (size_t)image->camera.width * image->camera.height * image->channels * (image->bits / 8);
}

static uint32_t affordable_threads(const rf_store *store, uint32_t wanted) {
    uint32_t threads = wanted ? wanted : rf_cpu_count();
    uint32_t count = store_info(store).image_count;
    for (uint32_t i = 0; i < count; i++) {
        rf_image image = store_image(store, i);
        uint64_t affordable = DECODED_BYTES_LIMIT / decoded_bytes(&image);
        if (affordable < threads)
            threads = affordable ? (uint32_t)affordable : 1;
    }
    return threads;
}

static void warn_of_extra_planes(const rf_store *store) {
    uint32_t count = store_info(store).image_count;
    for (uint32_t i = 0; i < count; i++) {
        rf_image image = store_image(store, i);
        if (image.has_mask || image.depth_type != RF_DEPTH_NONE) {
            cli_warn("ignore-masks and depth, as %s has, are not exported", image.name);
            return;
        }
    }
}

static int export_image(void *context, uint32_t index) {
    const export_job *job = context;
    char path[PATH_MAX];
    if (cli_join_path(path, job->folder, job->names[index]))
        return CLI_FAILED;
    rf_image image = store_image(job->store, index);
    rf_pixels pixels = RF_INIT(rf_pixels);
    pixels.color = malloc(decoded_bytes(&image));
    if (!pixels.color)
        return cli_fail("%s: out of memory; try fewer --threads", image.name);

    const cli_picture picture = {image.camera.width, image.camera.height, image.channels,
                                 image.bits, pixels.color};
    int status = cli_check(rf_store_read_pixels(job->store, index, NULL, &pixels));
    if (status == CLI_OK)
        status = cli_write_png(path, &picture, CLI_REFUSE_EXISTING);
    free(pixels.color);
    return status;
}

static int export_poses(const export_job *job) {
    char path[PATH_MAX];
    cli_output output;
    if (cli_join_path(path, job->folder, EXPORT_POSE_FILE) || cli_output_open(&output, path))
        return CLI_FAILED;
    nerfstudio_print(output.file, job->store, job->names);
    return cli_output_close(&output, CLI_OK);
}

static int export_store(const char *store_path, const char *folder, uint32_t threads) {
    export_job job = {.folder = folder};
    int status = CLI_FAILED;
    if (cli_check(rf_store_open(store_path, &job.store)) ||
        nerfstudio_check(job.store, store_path) || check_folder_is_unused(folder))
        goto done;
    warn_of_extra_planes(job.store);
    job.names = export_names_new(job.store);
    if (!job.names) {
        cli_fail("%s: out of memory", store_path);
        goto done;
    }

    /* The poses come last: a folder that has them is complete. */
    uint32_t count = store_info(job.store).image_count;
    threads = affordable_threads(job.store, threads);
    if (cli_parallel_for(count, threads, "exporting", export_image, &job) || export_poses(&job))
        goto done;
    cli_print_text(stdout, folder);
    printf(": %s and " EXPORT_POSE_FILE "\n", cli_format_quantity(count, "image").text);
    status = CLI_OK;
done:
    export_names_free(job.names);
    rf_store_close(job.store);
    return status;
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
        .summary = "Writes a store's images as PNG files, and its cameras and splits as\n"
                   "nerfstudio's transforms.json.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    const char *store_path = cli_parse(&command, argc, argv);
    if (!folder)
        return cli_usage_error("-o DIR is missing");
    return export_store(store_path, folder, threads);
}
