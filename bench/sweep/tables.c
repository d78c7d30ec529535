#include "sweep/report.h"

#include "stream_options.h"
#include "sweep/verdict.h"

#include <math.h>

static const double MIB = 1 << 20;

/* With three significant digits, or all that come before the point. */
static void print_cell(double value) {
    int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : value >= 0.9995 ? 2 : 3;
    if (isfinite(value))
        printf(" %8.*f", decimals, value);
    else
        printf(" %8s", "-");
}

static void print_waits(wait_summary wait) {
    print_cell(1e6 * wait.median);
    print_cell(1e6 * wait.p99);
    print_cell(1e6 * wait.max);
}

static void print_speed(const row *result, const verdict *found) {
    (void)found;
    print_cell(1e-6 * result->rate.rays_per_second);
    print_cell(1e-6 * result->rate.worst_rays_per_second);
    print_waits(result->rate.wait);
    print_cell(1e6 * result->full.batch_seconds);
    print_cell(1e3 * result->first_batch_seconds);
    print_cell(1e3 * result->rate.slowest_seek_seconds);
}

static void print_cost(const row *result, const verdict *found) {
    print_cell(result->rate.read_bytes_per_ray);
    print_cell(result->rate.cpu_cores);
    print_cell(result->rate.background_cores);
    print_cell(found->background_cores_at_pace);
    print_cell(result->full.idle_cores);
    print_cell(result->peak_host_bytes / MIB);
    print_cell(result->peak_vram_bytes / MIB);
}

static void print_ceilings(const row *result, const verdict *found) {
    (void)result;
    for (int i = 0; i < CEILINGS; i++)
        print_cell(1e-6 * found->ceilings[i]);
    printf(" %8s", found->binding ? found->binding : "-");
    print_cell(100 * found->ceiling_share);
}

static void print_paced(const row *result, const verdict *found) {
    print_cell(1e-6 * found->pace);
    print_cell(1e-6 * result->paced.rays_per_second);
    print_waits(result->paced.wait);
}

typedef struct table {
    const char *title, *groups, *columns;
    void (*print_cells)(const row *result, const verdict *found);
} table;

static const table SPEED = {
    "Speed", "  ---- M rays/s --  ------- wait, µs --------  full ring  ------ ms -----",
    "     mean    worst   median      99%      max µs/batch    first     seek", print_speed};
static const table COST = {
    "Cost", "     read  -------------- cores -------------  --- peak, MiB --",
    "    B/ray      all  backgr.  at pace     idle     host     VRAM", print_cost};
static const table CEILING = {
    "Ceilings", "  --------------------- M rays/s ---------------------",
    "     disk throttle     zstd   upload   decode   kernel    binds  % of it", print_ceilings};
static const table PACED = {"Paced", "  ---- M rays/s --  ------- wait, µs --------",
                            "     pace  reached   median      99%      max", print_paced};

static void print_table(const sweep *run, const table *layout) {
    printf("\n%-22s%s\n%11s %10s%s\n", layout->title, layout->groups, "budget ", "batch",
           layout->columns);
    for (size_t i = 0; i < run->row_count; i++) {
        const row *result = &run->rows[i];
        const verdict found = judge(run, result);
        printf("%10s%c %10s", cli_format_bytes(result->plan.budget_bytes).text,
               result->plan.resident ? '*' : ' ', cli_format_count(result->batch_rays).text);
        layout->print_cells(result, &found);
        putchar('\n');
    }
}

static void print_setting(const sweep *run) {
    const settings *asked = &run->asked;
    const row *first = run->rows;
    printf("device    %s (%s) with %s free, and %s\n", cli_format_device(run->device.device).text,
           run->device.name, cli_format_bytes(run->device.free_bytes).text,
           cli_format_quantity(first->plan.threads, "decoding thread").text);
    printf("store     %s, %s rays in an epoch, %s\n",
           cli_format_quantity(first->plan.image_count, "image").text,
           cli_format_count(first->plan.epoch_rays).text, cli_format_bytes(run->file.bytes).text);
    printf("reads     %s\n", cli_format_reads(&first->stats).text);
    printf("timed     %s from %g%% to %g%% of the epoch\n",
           asked->whole ? "every ray" : "a stretch of each level", 100 * asked->begin,
           100 * asked->end);
}

void print_tables(const sweep *run) {
    print_setting(run);
    print_table(run, &SPEED);
    print_table(run, &COST);
    if (run->asked.parts & PART_CEILINGS)
        print_table(run, &CEILING);
    if (run->asked.step_seconds)
        print_table(run, &PACED);
    putchar('\n');

    bool any_resident = false, any_window = false;
    for (size_t i = 0; i < run->row_count; i++) {
        any_resident = any_resident || run->rows[i].plan.resident;
        any_window = any_window || has_window(&run->rows[i]);
    }
    if (any_resident)
        puts("* Resident: the rays fit the ring, and the store is read only once.");
    if (any_window && !run->asked.whole)
        puts("Tiles are read in bursts, which a short stretch may miss; --whole counts them all.");
    if (isfinite(run->decoded_pixels_per_second))
        printf("The device decodes JPEG tiles at %.3g G pixels/s.\n",
               1e-9 * run->decoded_pixels_per_second);
    if (run->device.device != RF_DEVICE_CPU)
        puts("VRAM is the drop in the free memory that the driver reports.");
    puts(recommend(run).text);
}
