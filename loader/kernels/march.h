/* The kernels of marching: count each ray's samples, add them up, see what fits, and write that. */
#ifndef RF_KERNELS_MARCH_H
#define RF_KERNELS_MARCH_H

#include "base/shuffle.h"
#include "kernels/walk.h"

/* Rays are added up in groups, so that the scan over all of them is short. */
#define RF_GROUP_RAYS 32

typedef struct rf_ray_tally {
    uint32_t sample_count;
    uint32_t samples_before; /* in its group */
    uint16_t run_count;      /* capped at RF_KEPT_RUNS + 1 */
    uint16_t invalid;
} rf_ray_tally;

typedef struct rf_fit {
    uint64_t ray_count;
    rf_counts samples;
} rf_fit;

typedef struct rf_march_args {
    rf_cells cells;
    rf_rays rays;
    uint32_t ray_count; /* from rays.first on */
    uint32_t lanes;     /* threads that write one ray */
    uint32_t spacing;   /* when counting, one thread in so many takes a ray */
    float step, cone, near, far;
    float jitter; /* the step, or 0 */
    uint64_t jitter_key;
    rf_samples samples;
    uint64_t first_sample;

    rf_ray_tally *tallies;
    rf_run *runs;
    rf_counts *groups; /* after the scan, what comes before each group; and then the total */
    rf_fit *fit;
} rf_march_args;

typedef rf_march_args rf_count_samples_args, rf_sum_groups_args, rf_fit_rays_args,
    rf_write_samples_args;

/* False for an invalid ray. */
RF_SHARED bool rf_begin_walk(const rf_march_args *args, uint32_t ray, rf_walk *walk) {
    const size_t row = args->rays.first + ray;
    const bool valid = rf_load_line(&args->rays, row, args->near, args->far, &walk->line);
    const uint64_t random = rf_mix(args->jitter_key, args->rays.first_number + row);
    walk->line.near += args->jitter * (float)(uint32_t)(random >> 40) / (1 << 24);
    walk->step = args->step;
    walk->cone = args->cone;
    walk->t = walk->equal_steps = walk->run.start = 0;
    walk->run.count = walk->sample_count = walk->run_count = 0;
    walk->too_long = false;
    walk->kept = &args->runs[(size_t)ray * RF_KEPT_RUNS];
    walk->writer = NULL;
    return valid;
}

RF_SHARED void rf_count_samples_kernel(const rf_march_args *args, uint64_t thread) {
    const uint32_t ray = (uint32_t)thread / args->spacing;
    if (ray * args->spacing != thread)
        return;
    rf_walk walk;
    bool valid = rf_begin_walk(args, ray, &walk);
    if (valid)
        rf_walk_grid(&walk, &args->cells);
    valid = valid && !walk.too_long;
    args->tallies[ray].sample_count = valid ? walk.sample_count : 0;
    args->tallies[ray].run_count = (uint16_t)RF_MIN(walk.run_count, RF_KEPT_RUNS + 1);
    args->tallies[ray].invalid = !valid;
}

RF_SHARED uint32_t rf_group_end(const rf_march_args *args, uint64_t group) {
    return (uint32_t)RF_MIN((group + 1) * RF_GROUP_RAYS, args->ray_count);
}

/* All loads come before the first store, so that a GPU thread waits for memory once. */
RF_SHARED void rf_sum_groups_kernel(const rf_march_args *args, uint64_t group) {
    rf_ray_tally *tallies = &args->tallies[group * RF_GROUP_RAYS];
    const uint32_t count = rf_group_end(args, group) - (uint32_t)group * RF_GROUP_RAYS;
    uint32_t before[RF_GROUP_RAYS];
    rf_counts sum = {0, 0};
    for (uint32_t i = 0; i < RF_GROUP_RAYS; i++) {
        const rf_ray_tally *tally = &tallies[RF_MIN(i, count - 1)];
        const rf_counts own = {tally->sample_count, tally->invalid};
        before[i] = (uint32_t)sum.items;
        sum.items += i < count ? own.items : 0;
        sum.invalid += i < count ? own.invalid : 0;
    }
    for (uint32_t i = 0; i < RF_GROUP_RAYS; i++)
        if (i < count)
            tallies[i].samples_before = before[i];
    args->groups[group] = sum;
}

/* Only the group in which the room runs out, or else the last, has anything to do. */
RF_SHARED void rf_fit_rays_kernel(const rf_march_args *args, uint64_t group) {
    const uint64_t room = args->samples.capacity - args->first_sample;
    const uint32_t end = rf_group_end(args, group);
    rf_fit fit = {group * RF_GROUP_RAYS, args->groups[group]};
    const bool all_fit = args->groups[group + 1].items <= room;
    if (fit.samples.items > room || (all_fit && end < args->ray_count))
        return;
    if (all_fit) {
        fit.ray_count = end;
        fit.samples = args->groups[group + 1];
    }
    for (; fit.ray_count < end; fit.ray_count++) {
        const rf_ray_tally tally = args->tallies[fit.ray_count];
        if (tally.sample_count > room - fit.samples.items)
            break;
        fit.samples.items += tally.sample_count;
        fit.samples.invalid += tally.invalid;
    }
    *args->fit = fit;
}

RF_SHARED void rf_write_samples_kernel(const rf_march_args *args, uint64_t thread) {
    const uint32_t ray = (uint32_t)thread / args->lanes;
    if (ray >= args->fit->ray_count)
        return;
    const rf_ray_tally tally = args->tallies[ray];
    const rf_sample_writer writer = {&args->samples,
                                     args->rays.first + ray,
                                     args->first_sample + args->groups[ray / RF_GROUP_RAYS].items +
                                         tally.samples_before,
                                     tally.sample_count,
                                     (uint32_t)thread % args->lanes,
                                     args->lanes};
    if (args->samples.packed_info && writer.lane == 0) {
        args->samples.packed_info[2 * writer.row] = (int64_t)writer.first;
        args->samples.packed_info[2 * writer.row + 1] = writer.count;
    }

    rf_walk walk;
    if (writer.count == 0 || !rf_begin_walk(args, ray, &walk))
        return;
    walk.writer = &writer;
    if (tally.run_count > RF_KEPT_RUNS) {
        rf_walk_grid(&walk, &args->cells);
        return;
    }
    for (uint32_t i = 0; i < tally.run_count; i++) {
        walk.run = walk.kept[i];
        rf_end_run(&walk);
    }
}

#endif
