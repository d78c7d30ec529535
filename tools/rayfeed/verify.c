/* rayfeed verify: reads, checks and decodes all of a store. */
#include "cli.h"
#include "commands.h"
#include "parallel.h"
#include "store_access.h"

#include <stdatomic.h>

typedef struct verification {
    rf_store *store;
    atomic_uint damaged_images;
    bool shared_is_damaged;
} verification;

/* Damage and unreadable sectors are counted and the search goes on. Other failures would only
 * repeat, and end it. */
static bool is_damage(rf_status status) {
    return status == RF_ERROR_DAMAGED || status == RF_ERROR_IO;
}

static int verify_image(verification *job, uint32_t index) {
    rf_status status = rf_store_verify_image(job->store, index);
    /* The library's message names the image for damage, but only the byte for a failed read. */
    int result =
        status == RF_ERROR_IO
            ? cli_fail("image %s: %s", store_image(job->store, index).name, rf_last_error())
            : cli_check(status);
    if (!is_damage(status))
        return result;
    job->damaged_images++;
    return CLI_OK;
}

static int verify_shared(verification *job) {
    rf_status status = rf_store_verify_shared(job->store);
    job->shared_is_damaged = is_damage(status);
    int result = cli_check(status);
    return job->shared_is_damaged ? CLI_OK : result;
}

/* The shared part is the longest task in a large store, so it starts first. */
static int verify_part(void *job, uint32_t part) {
    return part == 0 ? verify_shared(job) : verify_image(job, part - 1);
}

static int print_verdict(const char *path, const verification *job) {
    rf_store_info info = store_info(job->store);
    if (job->damaged_images || job->shared_is_damaged)
        return cli_fail("%s: damage in %u of %u images%s; copy the store again, or pack it again",
                        path, job->damaged_images, info.image_count,
                        job->shared_is_damaged ? " and in the data that they share" : "");
    cli_print_text(stdout, path);
    printf(": ok (%s, ", cli_format_quantity(info.image_count, "image").text);
    if (info.layer_count)
        printf("%s, ", cli_format_quantity(info.layer_count, "layer").text);
    printf("%s)\n", cli_format_bytes(info.file_bytes).text);
    return CLI_OK;
}

int verify_command(int argc, char **argv) {
    uint32_t threads = 0;
    const cli_option options[] = {
        {"threads", 0, "N", cli_parse_positive, &threads, "threads to use (default: all cores)"},
    };
    const cli_command command = {
        .name = "rayfeed verify",
        .usage = "STORE [--threads N]",
        .summary = "Checks every byte of a store, and names the images that are damaged.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    const char *path = cli_parse(&command, argc, argv);

    verification job = {0};
    if (cli_check(rf_store_open(path, &job.store)))
        return CLI_FAILED;
    uint32_t parts = 1 + store_info(job.store).image_count;
    int status = cli_parallel_for(parts, threads, "verifying", verify_part, &job);
    if (status == CLI_OK)
        status = print_verdict(path, &job);
    rf_store_close(job.store);
    return status;
}
