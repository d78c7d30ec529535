#include "check.h"

#include "alloc.h"
#include "changes.h"
#include "check_frame.h"
#include "layers.h"
#include "numbers.h"
#include "parallel.h"
#include "surprises.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_by_name(const void *a, const void *b, void *context) {
    const frame *first = (const frame *)context + *(const size_t *)a;
    const frame *second = (const frame *)context + *(const size_t *)b;
    int order = strcmp(first->name, second->name);
    if (order == 0)
        order = (int)first->image.split - (int)second->image.split;
    return order ? order : (first > second) - (first < second);
}

/* One view may serve two splits, as val and test often do. Under --test-every it counts once, or
 * it could be both trained on and held out. Other repeats are mistakes. */
static void check_repeats(dataset *set) {
    size_t *order = allocate(set->frame_count, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].state == FRAME_GOOD)
            order[count++] = i;
    qsort_r(order, count, sizeof *order, compare_by_name, set->frames);
    for (size_t i = 1; i < count; i++) {
        frame *first = &set->frames[order[i - 1]];
        frame *second = &set->frames[order[i]];
        if (strcmp(first->name, second->name) != 0)
            continue;
        if (!same_pose(&first->image.camera, &second->image.camera)) {
            frame_reject(first, "%s gives it another pose; remove the wrong one", second->source);
            frame_reject(second, "%s gives it another pose; remove the wrong one", first->source);
        } else if (first->image.split == second->image.split) {
            frame_reject(second, "it repeats %s; remove one of them", first->source);
        } else if (set->options->test_every) {
            second->state = FRAME_LEFT_OUT;
        }
    }
    free(order);
}

/* Bad frames are counted too, so that mending one does not move the others between splits. */
static void hold_out_test_images(dataset *set, uint32_t every) {
    size_t counted = 0;
    bool had_splits = false;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (view->state == FRAME_LEFT_OUT)
            continue;
        had_splits |= view->image.split != RF_SPLIT_TRAIN;
        view->image.split = counted++ % every == 0 ? RF_SPLIT_TEST : RF_SPLIT_TRAIN;
    }
    if (had_splits)
        cli_warn("--test-every replaces the dataset's own splits");
}

/* The writer would refuse these too, but only after the last image. */
static void check_bounds(dataset *set) {
    for (int axis = 0; set->scene.has_bounds && axis < 3; axis++) {
        const double low = set->scene.bounds_min[axis], high = set->scene.bounds_max[axis];
        if (!isfinite(low) || !isfinite(high) || low > high)
            dataset_fail(set, "%s: the scene's box comes to %g to %g; correct its scale or bounds",
                         set->options->dataset, low, high);
    }
}

static bool report_problems(const dataset *set) {
    size_t bad = dataset_count(set, FRAME_BAD);
    size_t good = dataset_count(set, FRAME_GOOD);
    bool skipping = set->options->skip_bad && good > 0 && set->error_count == 0;

    for (size_t i = 0; i < set->error_count; i++)
        cli_fail("%s", set->errors[i]);
    size_t listed = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state == FRAME_BAD && skipping)
            cli_warn("skipped %s", view->problem);
        else if (view->state == FRAME_BAD && listed++ < LISTED_PROBLEMS)
            cli_fail("%s", view->problem);
    }
    if (listed > LISTED_PROBLEMS)
        cli_fail("and %zu more", listed - LISTED_PROBLEMS);

    return set->error_count == 0 && enough_are_good(set->options, good, bad, "packed");
}

static int check_one_frame(void *context, uint32_t index) {
    const dataset *set = context;
    frame *view = &set->frames[index];
    if (view->state == FRAME_GOOD && view->path)
        check_frame(set->options, view);
    return CLI_OK;
}

bool check_dataset(dataset *set) {
    cli_parallel_for((uint32_t)set->frame_count, set->options->threads, "checking", check_one_frame,
                     set);
    check_repeats(set);
    check_bounds(set);
    check_layers_agree(set);
    if (!report_problems(set))
        return false;
    if (set->options->test_every)
        hold_out_test_images(set, set->options->test_every);
    check_numbers(set);
    warn_of_surprises(set);
    warn_of_partial_layers(set);
    if (set->options->update)
        warn_of_changes(set);
    return true;
}
