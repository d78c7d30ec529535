#include "sweep/sweep.h"

#include "alloc.h"
#include "sweep/report.h"

#include <math.h>
#include <stdlib.h>

static int take_memory(sweep *run, void **memory) {
    cli_size size = run->asked.taken;
    rf_device device = run->device.device;
    run->taken_bytes = size.bytes + (uint64_t)(size.fraction * (double)run->device.free_bytes);
    if (run->taken_bytes == 0)
        return CLI_OK;
    if (device == RF_DEVICE_CPU)
        return cli_fail("--take-vram needs a GPU, and the device is the CPU");
    bool failed = cli_check(rf_device_alloc(device, run->taken_bytes, memory)) ||
                  cli_check(rf_device_query(device, &run->device));
    return failed ? CLI_FAILED : CLI_OK;
}

/* Drops the default budgets that are too small to work, not below the automatic one, or larger than
 * one that is resident already. The last, which is the automatic one, always stays. */
static int prune_budgets(settings *asked, const rf_store *store) {
    rf_plan automatic = RF_INIT(rf_plan), plan = RF_INIT(rf_plan);
    if (cli_check(rf_stream_plan(store, &asked->stream, &automatic)))
        return CLI_FAILED;
    size_t kept = 0, last = asked->budget_count - 1;
    for (size_t i = 0; i < last && !plan.resident; i++) {
        rf_stream_options options = options_with_budget(asked, &asked->budgets[i]);
        if (options.budget_bytes < automatic.min_budget_bytes ||
            options.budget_bytes >= automatic.budget_bytes)
            continue;
        if (cli_check(rf_stream_plan(store, &options, &plan)))
            return CLI_FAILED;
        asked->budgets[kept++] = asked->budgets[i];
    }
    asked->budgets[kept] = asked->budgets[last];
    asked->budget_count = kept + 1;
    return CLI_OK;
}

/* Refuses a bad budget now, not after the rows before it. */
static int check_budgets(const settings *asked, const rf_store *store) {
    int status = CLI_OK;
    for (size_t i = 0; status == CLI_OK && i < asked->budget_count; i++) {
        rf_stream_options options = options_with_budget(asked, &asked->budgets[i]);
        status = cli_check(rf_stream_plan(store, &options, &RF_INIT(rf_plan)));
    }
    return status;
}

static int look_at_store(sweep *run) {
    settings *asked = &run->asked;
    rf_store *store = NULL;
    rf_store_info info = RF_INIT(rf_store_info);
    bool failed =
        cli_check(rf_store_open(asked->store_path, &store)) ||
        cli_check(rf_store_get_info(store, &info)) ||
        (asked->default_budgets ? prune_budgets(asked, store) : check_budgets(asked, store));
    run->file = (store_file){asked->store_path, info.file_bytes};
    if (!failed)
        run->jpeg = jpeg_part_of(store);
    rf_store_close(store);
    return failed ? CLI_FAILED : CLI_OK;
}

static int measure_rows(sweep *run) {
    const settings *asked = &run->asked;
    size_t count = asked->budget_count * asked->batch_count;
    run->rows = allocate(count, sizeof *run->rows);
    int status = CLI_OK;
    for (size_t i = 0; status == CLI_OK && i < count; i++)
        status = measure_row(asked, &asked->budgets[i / asked->batch_count],
                             asked->batches[i % asked->batch_count], &run->rows[run->row_count++]);
    return status;
}

/* The rows of one budget make the same reads, and share one test of the disk. */
static int measure_disk_for(sweep *run, size_t index, double seconds) {
    row *this = &run->rows[index];
    if (index > 0 && this[-1].budget == this->budget && !isnan(this[-1].disk_bytes_per_read)) {
        this->disk_bytes_per_read = this[-1].disk_bytes_per_read;
        this->disk_bytes_per_second = this[-1].disk_bytes_per_second;
        return CLI_OK;
    }
    const demand ray = demand_of(&run->asked, &run->jpeg, this);
    if (!(ray.reads > 0))
        return CLI_OK;
    double blocks = ray.read_bytes / ray.reads / DISK_BLOCK_BYTES;
    this->disk_bytes_per_read = DISK_BLOCK_BYTES * fmax(round(blocks), 1);
    return measure_disk(run->file, &this->stats, this->plan.threads,
                        (uint32_t)this->disk_bytes_per_read, seconds, &this->disk_bytes_per_second);
}

static int measure_ceilings(sweep *run) {
    double seconds = 2 * run->asked.seconds;
    for (size_t i = 0; i < run->row_count; i++)
        if (measure_disk_for(run, i, seconds))
            return CLI_FAILED;
    const uint32_t threads = run->rows->plan.threads;
    const rf_device device = run->device.device;
    const bool failed =
        (run->jpeg.byte_share < 1 &&
         measure_zstd(run->file, threads, seconds, &run->zstd_bytes_per_second)) ||
        measure_decoding(run->file, device, threads, seconds, &run->decoded_pixels_per_second) ||
        measure_upload(device, seconds, &run->upload_bytes_per_second);
    return failed ? CLI_FAILED : CLI_OK;
}

int sweep_command(int argc, char **argv) {
    sweep run = {.asked = parse_settings(argc, argv),
                 .device = RF_INIT(rf_device_info),
                 .zstd_bytes_per_second = NAN,
                 .upload_bytes_per_second = NAN,
                 .decoded_pixels_per_second = NAN};
    if (cli_check(rf_device_query(run.asked.stream.device, &run.device)))
        return CLI_FAILED;
    cli_warn_of_fallback(run.asked.stream.device);
    run.asked.stream.device = run.device.device;

    void *taken = NULL;
    bool failed = check_report_files(&run) || take_memory(&run, &taken) || look_at_store(&run) ||
                  measure_rows(&run) ||
                  (run.asked.parts & PART_CEILINGS && measure_ceilings(&run)) || report(&run);
    rf_device_free(run.device.device, taken);
    for (size_t i = 0; i < run.row_count; i++)
        free(run.rows[i].rate.stretches);
    free(run.rows);
    return failed ? CLI_FAILED : CLI_OK;
}
