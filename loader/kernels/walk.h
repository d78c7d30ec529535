/* One ray's walk through a grid, which finds its samples as runs of adjacent intervals.
 *
 * Every step moves on by at least one cell, counted in integers, and a ray's samples are capped. So
 * no input makes a walk leave the grid's memory or go on for ever. */
#ifndef RF_KERNELS_WALK_H
#define RF_KERNELS_WALK_H

#include <float.h>

#include "geometry/box.h"
#include "kernels/cells.h"

/* Runs that are kept for a ray between counting and writing. A ray with more is walked again. */
#define RF_KEPT_RUNS 8

typedef struct rf_run {
    float start;
    uint32_t count;
} rf_run;

/* Where a ray's samples go. Its threads, `lanes` of them, write every lanes-th one each. */
typedef struct rf_sample_writer {
    const rf_samples *samples;
    size_t row;
    uint64_t first;
    uint32_t count;
    uint32_t lane, lanes;
} rf_sample_writer;

typedef struct rf_walk {
    rf_line line;
    float step, cone;
    float t;           /* where the next interval starts */
    float equal_steps; /* from line.near to t; counting them keeps rounding from adding up */
    rf_run run;        /* the one that ends at t; it may be empty */
    uint32_t sample_count, run_count; /* before that run */
    bool too_long; /* it has more samples than may be counted, or than floats tell apart */
    rf_run *kept;  /* finished runs go either here */
    const rf_sample_writer *writer; /* or here */
} rf_walk;

/* Where interval `index` of a run starts. A run has either equal steps or growing ones. */
RF_SHARED float rf_run_edge(const rf_walk *walk, float start, uint32_t index) {
    if (start * walk->cone <= walk->step)
        return start + (float)index * walk->step;
    /* (1 + cone)^index - 1 by repeated squaring. Like expm1, it never adds 1 to a small number. */
    float growth = 0, factor = walk->cone;
    for (; index; index >>= 1) {
        growth += index & 1 ? factor + growth * factor : 0;
        factor += factor + factor * factor;
    }
    return start + start * growth;
}

RF_SHARED void rf_write_run(const rf_walk *walk, rf_run run) {
    const rf_sample_writer *writer = walk->writer;
    const rf_samples *out = writer->samples;
    /* The bound holds even if the grid was changed since the samples were counted. */
    for (uint32_t i = writer->lane; i < run.count && walk->sample_count + i < writer->count;
         i += writer->lanes) {
        const uint64_t sample = writer->first + walk->sample_count + i;
        const float start = rf_run_edge(walk, run.start, i);
        const float end = rf_run_edge(walk, run.start, i + 1);
        if (out->ray_index)
            out->ray_index[sample] = (int64_t)writer->row;
        if (out->t_start)
            out->t_start[sample] = start;
        if (out->t_end)
            out->t_end[sample] = end;
        for (int axis = 0; out->position && axis < 3; axis++)
            out->position[3 * sample + axis] =
                walk->line.origin[axis] + walk->line.direction[axis] * (0.5f * (start + end));
    }
}

RF_SHARED void rf_end_run(rf_walk *walk) {
    if (walk->run.count == 0)
        return;
    if (walk->writer)
        rf_write_run(walk, walk->run);
    else if (walk->run_count < RF_KEPT_RUNS)
        walk->kept[walk->run_count] = walk->run;
    walk->sample_count += walk->run.count;
    walk->run_count++;
    walk->run.count = 0;
}

RF_SHARED float rf_next_step(const rf_walk *walk) {
    return RF_MAX(walk->t * walk->cone, walk->step);
}

RF_SHARED bool rf_steps_are_equal(const rf_walk *walk) {
    return walk->t * walk->cone <= walk->step;
}

/* Moves on by `count` steps, all as long as the next one. */
RF_SHARED void rf_advance(rf_walk *walk, float count) {
    if (rf_steps_are_equal(walk)) {
        walk->equal_steps += count;
        walk->t = walk->line.near + walk->equal_steps * walk->step;
    } else {
        walk->t += count * (walk->t * walk->cone);
    }
}

/* Passes over the intervals whose midpoints lie before `end`. As in nerfacc, the step does not grow
 * on the way. */
RF_SHARED void rf_skip_to(rf_walk *walk, float end) {
    const float step = rf_next_step(walk);
    if (walk->t + 0.5f * step < end) {
        rf_end_run(walk);
        rf_advance(walk, RF_MAX(ceilf((end - walk->t) / step - 0.5f), 1));
    }
}

/* Takes the intervals whose midpoints lie before `end`. */
RF_SHARED void rf_sample_to(rf_walk *walk, float end) {
    while (walk->t + 0.5f * rf_next_step(walk) < end) {
        const bool equal = rf_steps_are_equal(walk);
        const float start = walk->t;
        float count = equal ? ceilf((end - start) / walk->step - 0.5f) : 1;
        if (equal && walk->cone > 0)
            count = RF_MIN(floorf((walk->step / walk->cone - start) / walk->step) + 1, count);
        count = RF_MAX(count, 1);
        rf_advance(walk, count);
        walk->too_long = rf_next_step(walk) < walk->t * FLT_EPSILON ||
                         count > (float)(RF_MAX_RAY_SAMPLES - walk->sample_count - walk->run.count);
        if (walk->too_long)
            return;
        if (walk->run.count == 0)
            walk->run.start = start;
        walk->run.count += (uint32_t)count;
        if (equal && !rf_steps_are_equal(walk))
            rf_end_run(walk);
    }
}

/* `value` rounded down and brought into low .. high. NaN gives low. */
RF_SHARED uint32_t rf_clamped_cell(float value, uint32_t low, uint32_t high) {
    value = RF_MAX(value, (float)low);
    return (uint32_t)RF_MIN(value, (float)high);
}

/* Walks one level's cells from distance `entry` to `end`. A stretch of occupied cells is sampled
 * all at once, where it ends. */
RF_SHARED void rf_walk_level(rf_walk *walk, const rf_cells *cells, uint32_t level, float entry,
                             float end) {
    const rf_box box = rf_level_box(cells, level);
    float origin[3], pace[3], inverse[3]; /* in cells */
    rf_cell cell;
    cell.level = level;
    for (int axis = 0; axis < 3; axis++) {
        const float scale = (float)cells->resolution[axis] / (box.max[axis] - box.min[axis]);
        origin[axis] = (walk->line.origin[axis] - box.min[axis]) * scale;
        pace[axis] = walk->line.direction[axis] * scale;
        inverse[axis] = 1 / pace[axis];
        cell.at[axis] =
            rf_clamped_cell(origin[axis] + pace[axis] * entry, 0, cells->resolution[axis] - 1);
    }

    bool was_occupied = false;
    do {
        /* With equal steps, it makes no difference to cross an empty block all at once. */
        const uint64_t brick = cells->occupied[rf_brick_of(cells, &cell)];
        const uint32_t spread = walk->cone == 0 ? rf_empty_block_side(brick, &cell) - 1 : 0;
        uint32_t last[3]; /* the farthest cell of what is being crossed */
        float crossing[3], exit = end;
        for (int axis = 0; axis < 3; axis++) {
            last[axis] = pace[axis] > 0 ? cell.at[axis] | spread : cell.at[axis] & ~spread;
            const float face = (float)(last[axis] + (pace[axis] > 0));
            crossing[axis] =
                rf_is_finite(inverse[axis]) ? (face - origin[axis]) * inverse[axis] : INFINITY;
            exit = RF_MIN(crossing[axis], exit);
        }

        const bool occupied = brick >> rf_bit_of(&cell) & 1;
        if (was_occupied && !occupied)
            rf_sample_to(walk, entry);
        if (occupied ? !was_occupied : walk->cone > 0)
            rf_skip_to(walk, occupied ? entry : exit);
        was_occupied = occupied;
        entry = RF_MAX(exit, entry);
        if (!(exit < end) || walk->too_long)
            break;

        /* Working out both cases costs a GPU less than branching. */
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t at = cell.at[axis];
            const uint32_t past = pace[axis] > 0 ? last[axis] + 1 : last[axis] - 1;
            const uint32_t within = rf_clamped_cell(origin[axis] + pace[axis] * exit,
                                                    RF_MIN(at, last[axis]), RF_MAX(at, last[axis]));
            cell.at[axis] = crossing[axis] <= exit ? past : within;
        }
    } while (rf_cell_exists(cells, &cell));
    if (was_occupied)
        rf_sample_to(walk, entry);
}

RF_SHARED bool rf_clip_to_level(const rf_walk *walk, const rf_cells *cells, uint32_t level,
                                float *enter, float *leave) {
    const rf_box box = rf_level_box(cells, level);
    return rf_clip_line(&walk->line, &box, enter, leave);
}

/* Walks in through the levels as far as the line reaches, and out again. One loop does both, so
 * that GPU threads in different levels still run the same instructions. */
RF_SHARED void rf_walk_grid(rf_walk *walk, const rf_cells *cells) {
    uint32_t finest = cells->levels - 1;
    float entry, enter, leave;
    if (!rf_clip_to_level(walk, cells, finest, &entry, &leave))
        return;
    while (finest > 0 && rf_clip_to_level(walk, cells, finest - 1, &enter, &leave))
        finest--;
    walk->t = walk->line.near;
    rf_skip_to(walk, entry);

    const int depth = (int)(cells->levels - 1 - finest);
    for (int turn = -depth; turn <= depth && !walk->too_long; turn++) {
        const bool inward = turn < 0;
        const uint32_t level = finest + (uint32_t)(inward ? -turn : turn);
        rf_clip_to_level(walk, cells, level - inward, &enter, &leave);
        const float end = inward ? enter : leave;
        if (entry < end) {
            rf_walk_level(walk, cells, level, entry, end);
            entry = end;
        }
    }
    rf_end_run(walk);
}

#endif
