#include "sweep/verdict.h"

#include <math.h>

const char *const CEILING_NAMES[CEILINGS] = {"disk",   "throttle", "zstd",
                                             "upload", "decode",   "kernel"};

static const double TYPICAL_TRAINER_RAYS_PER_SECOND = 1e6;

/* A stage that has no limit, or nothing to do, is no ceiling. */
static double ceiling_of(double per_second, double per_ray) {
    return per_second > 0 && per_ray > 0 ? per_second / per_ray : NAN;
}

static void find_ceilings(const sweep *run, const row *result, double *ceilings) {
    const rf_stream_options *options = &run->asked.stream;
    const demand ray = demand_of(&run->asked, &run->jpeg, result);
    ceilings[CEILING_DISK] = ceiling_of(result->disk_bytes_per_second, ray.read_bytes);
    ceilings[CEILING_THROTTLE] =
        fmin(ceiling_of(options->max_reads_per_second, ray.reads),
             ceiling_of((double)options->max_read_bytes_per_second, ray.read_bytes));
    ceilings[CEILING_ZSTD] = ceiling_of(run->zstd_bytes_per_second, ray.zstd_bytes);
    ceilings[CEILING_UPLOAD] = ceiling_of(run->upload_bytes_per_second, ray.upload_bytes);
    ceilings[CEILING_DECODE] = ceiling_of(run->decoded_pixels_per_second, ray.decoded_pixels);
    ceilings[CEILING_KERNEL] = result->batch_rays / result->full.best_batch_seconds;
}

verdict judge(const sweep *run, const row *result) {
    const rate *speed = &result->rate;
    verdict found = {.ceiling_share = NAN};
    find_ceilings(run, result, found.ceilings);
    double lowest = INFINITY;
    for (int i = 0; run->asked.parts & PART_CEILINGS && speed->rays_per_second > 0 && i < CEILINGS;
         i++) {
        if (found.ceilings[i] < lowest) {
            lowest = found.ceilings[i];
            found.binding = CEILING_NAMES[i];
            found.ceiling_share = speed->rays_per_second / lowest;
        }
    }

    double step = run->asked.step_seconds;
    found.pace = step ? result->batch_rays / step : TYPICAL_TRAINER_RAYS_PER_SECOND;
    found.keeps_up = speed->worst_rays_per_second >= found.pace;
    /* From the cost of a ray, as a short paced run would see only the first filling of the ring. */
    found.background_cores_at_pace = speed->background_cores * found.pace / speed->rays_per_second +
                                     fmax(result->full.idle_cores, 0);
    return found;
}

recommendation recommend(const sweep *run) {
    recommendation advice = {0};
    const row *fastest = NULL;
    for (size_t i = 0; i < run->row_count; i += run->asked.batch_count) {
        const row *result = &run->rows[i];
        if (result->rate.worst_rays_per_second >
            (fastest ? fastest->rate.worst_rays_per_second : 0))
            fastest = result;
        if (judge(run, result).keeps_up &&
            (!advice.choice || result->plan.budget_bytes < advice.choice->plan.budget_bytes))
            advice.choice = result;
    }
    if (!fastest)
        return (recommendation){NULL, "No rate was measured, so no budget is recommended."};

    const row *named = advice.choice ? advice.choice : fastest;
    snprintf(advice.text, sizeof advice.text,
             "For a trainer that takes %s rays/s in batches of %s, %s is %s, with %s rays/s at "
             "its worst.",
             cli_format_count((uint64_t)round(judge(run, named).pace)).text,
             cli_format_count(named->batch_rays).text,
             advice.choice ? "the smallest of these budgets that keeps up"
                           : "none of these budgets keeps up; the nearest",
             cli_format_bytes(named->plan.budget_bytes).text,
             cli_format_count((uint64_t)named->rate.worst_rays_per_second).text);
    return advice;
}
