/* A sweep's results for people: the advice, then the figures behind it. */
#include "sweep/report.h"

#include "stream_options.h"
#include "sweep/verdict.h"

#include <math.h>

enum { MAX_COLUMNS = 6, COLUMN_WIDTH = 14 };

static const cli_label UNMEASURED = {"-"};

/* With three significant digits, or all that come before the point. */
static cli_label with_unit(double value, const char *unit) {
    if (!isfinite(value))
        return UNMEASURED;
    int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : value >= 0.9995 ? 2 : 3;
    cli_label label;
    snprintf(label.text, sizeof label.text, "%.*f%s", decimals, value, unit);
    return label;
}

static cli_label number(double value) {
    return with_unit(value, "");
}

static cli_label rays(double count) {
    return count >= 1e5 ? with_unit(1e-6 * count, "M") : number(count);
}

/* "us", since printf pads by bytes and the micro sign takes two. */
static cli_label duration(double seconds) {
    return seconds >= 1      ? with_unit(seconds, " s")
           : seconds >= 1e-3 ? with_unit(1e3 * seconds, " ms")
                             : with_unit(1e6 * seconds, " us");
}

static cli_label memory(double bytes) {
    return bytes >= 0 ? cli_format_bytes((uint64_t)bytes) : UNMEASURED;
}

static cli_label slowest_stage(const verdict *found) {
    static const cli_label STAGES[CEILINGS] = {[CEILING_DISK] = {"disk"},
                                               [CEILING_THROTTLE] = {"read limit"},
                                               [CEILING_ZSTD] = {"CPU decoding"},
                                               [CEILING_UPLOAD] = {"upload"},
                                               [CEILING_DECODE] = {"JPEG decoding"},
                                               [CEILING_KERNEL] = {"making rays"}};
    for (int i = 0; i < CEILINGS; i++)
        if (found->binding == CEILING_NAMES[i])
            return STAGES[i];
    return UNMEASURED;
}

typedef struct cells {
    cli_label column[MAX_COLUMNS];
} cells;

static cells speed_cells(const row *result, const verdict *found) {
    return (cells){{rays(result->rate.rays_per_second), rays(result->rate.worst_rays_per_second),
                    duration(result->first_batch_seconds), number(result->rate.cpu_cores),
                    slowest_stage(found)}};
}

static cells paced_cells(const row *result, const verdict *found) {
    const wait_summary wait = result->paced.wait;
    return (cells){{rays(found->pace), rays(result->paced.rays_per_second), duration(wait.median),
                    duration(wait.p99), duration(wait.max)}};
}

static cells wait_cells(const row *result, const verdict *found) {
    (void)found;
    const wait_summary wait = result->rate.wait;
    return (cells){{duration(wait.median), duration(wait.p99), duration(wait.max),
                    duration(result->full.batch_seconds),
                    duration(result->rate.slowest_seek_seconds)}};
}

static cells cost_cells(const row *result, const verdict *found) {
    return (cells){{number(result->rate.read_bytes_per_ray), number(result->rate.background_cores),
                    number(found->background_cores_at_pace), number(result->full.idle_cores),
                    memory(result->peak_host_bytes), memory(result->peak_vram_bytes)}};
}

static cells ceiling_cells(const row *result, const verdict *found) {
    (void)result;
    _Static_assert((int)CEILINGS <= MAX_COLUMNS, "each ceiling has a column");
    cells line = {0};
    for (int i = 0; i < CEILINGS; i++)
        line.column[i] = rays(found->ceilings[i]);
    return line;
}

typedef struct table {
    const char *title;
    const char *upper[MAX_COLUMNS], *lower[MAX_COLUMNS]; /* the two lines of the headings */
    cells (*cells_of)(const row *result, const verdict *found);
} table;

static const table SPEED = {
    "For a consumer that takes rays as fast as they come:",
    {"Rays a second", "Rays a second", "Time to the", "CPU cores", "Slowest"},
    {"on average", "at worst", "first batch", "kept busy", "stage"},
    speed_cells};
static const table PACED = {"For a trainer that takes --step-seconds for each batch:",
                            {"Rays a second", "Rays a second", "Median", "99% of waits", "Longest"},
                            {"wanted", "delivered", "wait", "are under", "wait"},
                            paced_cells};
static const table WAITS = {"How long the fast consumer waits for a batch:",
                            {"Median", "99% of waits", "Longest", "If its data", "Longest"},
                            {"wait", "are under", "wait", "is prefetched", "after a seek"},
                            wait_cells};
static const table COST = {
    "What the stream costs. The cores are those of its background threads:",
    {"Bytes read", "Cores at", "Cores at the", "Cores", "Peak host", "Peak GPU"},
    {"for a ray", "full speed", "trainer's pace", "when idle", "memory", "memory"},
    cost_cells};
static const table CEILING = {"How many rays a second each stage could supply by itself:",
                              {"", "Read", "CPU", "Upload to", "JPEG", "Making"},
                              {"Disk", "limit", "decoding", "the GPU", "decoding", "rays"},
                              ceiling_cells};

static void print_headings(const char *budget_heading, const char *batch_heading,
                           const char *const *headings) {
    printf("%10s  %9s", budget_heading, batch_heading);
    for (int i = 0; i < MAX_COLUMNS && headings[i]; i++)
        printf(" %*s", COLUMN_WIDTH, headings[i]);
    putchar('\n');
}

static void print_table(const sweep *run, const table *layout) {
    printf("\n%s\n", layout->title);
    print_headings("", "Rays in", layout->upper);
    print_headings("Budget", "a batch", layout->lower);
    for (size_t i = 0; i < run->row_count; i++) {
        const row *result = &run->rows[i];
        const verdict found = judge(run, result);
        const cells line = layout->cells_of(result, &found);
        printf("%10s%c %9s", cli_format_bytes(result->plan.budget_bytes).text,
               result->plan.resident ? '*' : ' ', cli_format_count(result->batch_rays).text);
        for (int column = 0; column < MAX_COLUMNS && layout->lower[column]; column++)
            printf(" %*s", COLUMN_WIDTH, line.column[column].text);
        putchar('\n');
    }
}

static void print_advice(const sweep *run) {
    const recommendation advice = recommend(run);
    if (advice.choice) {
        const budget *chosen = advice.choice->budget;
        if (chosen->size.bytes || chosen->size.fraction > 0)
            printf("Use a budget of %s.\n", chosen->name.text);
        else
            puts("Use the automatic budget.");
    }
    puts(advice.text);
    if (!run->asked.step_seconds)
        puts("For advice on your own trainer, give its --batch and --step-seconds.");
}

static void print_setting(const sweep *run) {
    const settings *asked = &run->asked;
    const row *first = run->rows;
    printf("\ndevice    %s (%s) with %s free, and %s\n", cli_format_device(run->device.device).text,
           run->device.name, cli_format_bytes(run->device.free_bytes).text,
           cli_format_quantity(first->plan.threads, "background thread").text);
    printf("store     %s, %s rays in an epoch, %s\n",
           cli_format_quantity(first->plan.image_count, "image").text,
           cli_format_count(first->plan.epoch_rays).text, cli_format_bytes(run->file.bytes).text);
    printf("reads     %s\n", cli_format_reads(&first->stats).text);
    printf("timed     %s from %g%% to %g%% of the epoch\n",
           asked->whole ? "every ray" : "short stretches", 100 * asked->begin, 100 * asked->end);
}

static void print_details(const sweep *run) {
    print_table(run, &WAITS);
    print_table(run, &COST);
    bool any_window = false;
    for (size_t i = 0; i < run->row_count; i++)
        any_window = any_window || has_window(&run->rows[i]);
    if (any_window && !run->asked.whole)
        puts("Tiles are read in bursts, which a short stretch may miss; --whole counts them all.");
    if (run->device.device != RF_DEVICE_CPU)
        puts("GPU memory is the drop in the free memory that the driver reports.");
    if (run->asked.parts & PART_CEILINGS)
        print_table(run, &CEILING);
    if (isfinite(run->decoded_pixels_per_second))
        printf("The device decodes JPEG tiles at %.3g G pixels/s.\n",
               1e-9 * run->decoded_pixels_per_second);
}

void print_tables(const sweep *run) {
    print_advice(run);
    print_table(run, &SPEED);
    bool any_resident = false;
    for (size_t i = 0; i < run->row_count; i++)
        any_resident = any_resident || run->rows[i].plan.resident;
    if (any_resident)
        puts("* All rays fit this budget, so the store is read only once.");
    if (run->asked.step_seconds)
        print_table(run, &PACED);
    if (run->asked.details)
        print_details(run);
    print_setting(run);
    if (!run->asked.details)
        puts("\n--details adds waiting times, memory, and the speed of each stage.");
}
