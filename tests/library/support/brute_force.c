#include "brute_force.h"

#include <float.h>
#include <math.h>

typedef struct {
    const test_grid *grid;
    const uint8_t *binaries;
    size_t number;
    const float *origin, *direction;
    double near, far, step, cone_angle;
    double length;          /* of the direction */
    const sample *at, *end; /* those that were found */
} judged_ray;

/* How far single precision may be off, in space, at distance t. */
static double slack_at(const judged_ray *ray, double t) {
    const float *origin = ray->origin;
    return 8 * FLT_EPSILON *
           (fabsf(origin[0]) + fabsf(origin[1]) + fabsf(origin[2]) + t * ray->length + 1);
}

static double step_at(const judged_ray *ray, double t) {
    return fmax(ray->step, t * ray->cone_angle);
}

/* Looks `shift` away along each axis: forwards if its bit in `corner` is set, else backwards. */
static bool is_due(const judged_ray *ray, double t, int corner, double shift) {
    double point[3];
    for (int axis = 0; axis < 3; axis++)
        point[axis] =
            ray->origin[axis] + t * ray->direction[axis] + (corner >> axis & 1 ? shift : -shift);
    return t + (corner & 1 ? shift : -shift) / ray->length < ray->far &&
           is_occupied_at(ray->grid, ray->binaries, point);
}

static bool may_be(const judged_ray *ray, double t, bool due) {
    if (is_due(ray, t, 0, 0) == due)
        return true;
    for (int corner = 0; corner < 8; corner++)
        if (is_due(ray, t, corner, slack_at(ray, t)) == due)
            return true;
    return false;
}

/* A distance by which the ray has left the coarsest level for good. */
static double last_distance(const judged_ray *ray) {
    double low[3], high[3], unused[3], last = ray->far;
    cell_bounds(ray->grid, ray->grid->cell_count - ray->grid->level_cells, low, unused);
    cell_bounds(ray->grid, ray->grid->cell_count - 1, unused, high);
    for (int axis = 0; axis < 3; axis++) {
        double heading = ray->direction[axis];
        if (fabs(heading) > ray->length / 2)
            last = fmin(last, ((heading > 0 ? high : low)[axis] - ray->origin[axis]) / heading);
    }
    return last + step_at(ray, last);
}

static void assert_sound_intervals(const judged_ray *ray) {
    double previous_end = ray->near;
    for (const sample *at = ray->at; at < ray->end; at++) {
        double start = at->t_start, middle = (start + at->t_end) / 2;
        double slack = slack_at(ray, at->t_end);
        check(start >= previous_end - slack / ray->length, "ray %zu: %.9g comes after %.9g",
              ray->number, start, previous_end);
        check(fabs(at->t_end - start - step_at(ray, start)) <= slack / ray->length,
              "ray %zu: the interval from %.9g ends at %.9g", ray->number, start, at->t_end);
        check(may_be(ray, middle, true), "ray %zu: %.9g is not occupied", ray->number, middle);
        for (int axis = 0; axis < 3; axis++)
            check(fabs(at->position[axis] - (ray->origin[axis] + middle * ray->direction[axis])) <=
                      slack,
                  "ray %zu: the position at %.9g is not the midpoint", ray->number, middle);
        previous_end = at->t_end;
    }
}

static size_t assert_even_steps(const judged_ray *ray) {
    const sample *next = ray->at;
    size_t excused = 0;
    double last = last_distance(ray);
    for (size_t step = 0; ray->near + (double)step * ray->step < last; step++) {
        double start = ray->near + (double)step * ray->step, middle = start + ray->step / 2;
        bool given = next < ray->end && next->t_start < middle;
        check(!given || fabs(next->t_start - start) <= slack_at(ray, start) / ray->length,
              "ray %zu: step %zu starts at %.9g, not %.9g", ray->number, step, next->t_start,
              start);
        next += given;
        if (is_due(ray, middle, 0, 0) == given)
            continue;
        check(may_be(ray, middle, given), "ray %zu: the sample at %.9g is %s", ray->number, middle,
              given ? "not due" : "missing");
        excused++;
    }
    check(next == ray->end, "ray %zu has samples beyond the grid", ray->number);
    return excused;
}

static double last_empty_between(const judged_ray *ray, double from, double to) {
    enum { PROBES = 4096 };
    for (int probe = PROBES; probe > 0; probe--) {
        double t = from + (to - from) * probe / PROBES;
        if (may_be(ray, t, false))
            return t;
    }
    return from;
}

/* A cone's step stays fixed across empty space, so where its intervals start depends on the cells
 * that it has crossed. Wherever they start, they cannot step over much. */
static void assert_no_stretch_missed(const judged_ray *ray, double from, double to) {
    double t = from, last_empty = from;
    while (t < to) {
        double step = step_at(ray, t), longest = step * (1 + ray->cone_angle);
        if (may_be(ray, t, false))
            last_empty = t;
        /* A midpoint may have fallen into a sliver of an empty cell, between two probes. */
        if (t - last_empty > longest)
            last_empty = last_empty_between(ray, last_empty, t);
        check(t - last_empty <= longest, "ray %zu has no sample from %.9g to %.9g", ray->number,
              last_empty, t);
        t += step / 4;
    }
}

static void assert_cone_covers(const judged_ray *ray) {
    double covered = ray->near;
    for (const sample *at = ray->at; at < ray->end; at++) {
        assert_no_stretch_missed(ray, covered, at->t_start);
        covered = at->t_end;
    }
    assert_no_stretch_missed(ray, covered, last_distance(ray));
}

size_t assert_true_samples(const test_grid *grid, const host_rays *rays,
                           const rf_march_options *options, const sample_list *found) {
    assert_int_equal(found->ray_count, rays->count);
    assert_int_equal(found->invalid_rays, 0);
    grid_cells cells = export_cells(grid);
    size_t excused = 0;
    for (size_t row = 0; row < rays->count; row++) {
        const float *direction = rays->direction + 3 * row;
        const judged_ray ray = {
            .grid = grid,
            .binaries = cells.binaries,
            .number = row,
            .origin = rays->origin + 3 * row,
            .direction = direction,
            .near = fmaxf(options->near, rays->near ? rays->near[row] : 0),
            .far = fminf(options->far > 0 ? options->far : 1e10F,
                         rays->far ? rays->far[row] : INFINITY),
            .step = options->step_size,
            .cone_angle = options->cone_angle,
            .length = hypotf(hypotf(direction[0], direction[1]), direction[2]),
            .at = found->samples + found->first[row],
            .end = found->samples + found->first[row + 1],
        };
        assert_sound_intervals(&ray);
        if (ray.cone_angle > 0)
            assert_cone_covers(&ray);
        else
            excused += assert_even_steps(&ray);
    }
    free_cells(&cells);
    return excused;
}
