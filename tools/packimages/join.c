#include "join.h"

#include "alloc.h"
#include "check/companion_files.h"
#include "paths.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool are_equal(const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

/* The store gets no background or original world that the parts disagree on. */
static void join_scene(dataset *whole, const dataset *part) {
    rf_scene *scene = &whole->scene;
    const rf_scene *added = &part->scene;
    const char *name = part->options->dataset;
    if (strcmp(scene->source, added->source) != 0)
        cli_warn("%s is %s, but the first dataset is %s; check that their poses share a world",
                 name, added->source, scene->source);
    if (scene->has_bounds != added->has_bounds)
        dataset_note(whole, "bounds", "none, as only some of the datasets have them");
    scene->has_bounds &= added->has_bounds;
    for (int axis = 0; axis < 3; axis++) {
        scene->bounds_min[axis] = fmin(scene->bounds_min[axis], added->bounds_min[axis]);
        scene->bounds_max[axis] = fmax(scene->bounds_max[axis], added->bounds_max[axis]);
    }
    if (scene->has_background != added->has_background ||
        (scene->has_background && !are_equal(scene->background, added->background, 3))) {
        cli_warn("the datasets differ in their background, as %s does, so the store has none",
                 name);
        scene->has_background = false;
    }
    bool same_world = scene->has_to_original == added->has_to_original;
    for (int row = 0; scene->has_to_original && row < 3; row++)
        same_world &= are_equal(scene->to_original[row], added->to_original[row], 4);
    if (!same_world) {
        cli_warn("the poses of %s were moved or scaled otherwise than the first dataset's, so "
                 "they may not line up; pack each on its own, unless that is meant",
                 name);
        scene->has_to_original = false;
    }
    whole->has_subject = false;
}

static void join_points(point_cloud *whole, point_cloud *part, size_t first_frame) {
    if (first_frame == 0 && whole->count == 0) {
        *whole = *part;
        *part = (point_cloud){0};
    }
    for (uint64_t point = 0, sighting = 0; point < part->count; point++) {
        points_add(whole, part->position[point], part->color[point]);
        for (; sighting < part->track_end[point]; sighting++)
            points_add_sighting(whole, (uint32_t)first_frame + part->track_frame[sighting]);
    }
}

static void put_in_front(char **text, const char *label, const char *separator) {
    char *longer = format_text("%s%s%s", label, separator, *text);
    free(*text);
    *text = longer;
}

static void label_frame(frame *view, const char *label) {
    if (*view->name && *view->name != '/')
        put_in_front(&view->name, label, "/");
    put_in_front(&view->source, label, ": ");
    if (view->problem)
        put_in_front(&view->problem, label, ": ");
    if (strlen(view->name) > RF_MAX_NAME_BYTES)
        frame_reject(view, "with its dataset's, its name is past the limit of %d bytes; shorten it",
                     RF_MAX_NAME_BYTES);
}

static void refuse_repeat(dataset *whole, const char *poses) {
    for (size_t i = 0; i < whole->origin_count; i++)
        if (whole->origins[i].kind == ORIGIN_POSES && same_file(whole->origins[i].path, poses))
            dataset_fail(whole, "two arguments lead to the same dataset, %s; name it once", poses);
}

static void join_findings(dataset *whole, dataset *part) {
    for (size_t i = 0; i < part->error_count; i++)
        dataset_fail(whole, "%s", part->errors[i]);
    for (size_t i = 0; i < part->origin_count; i++)
        if (part->origins[i].kind == ORIGIN_POSES)
            refuse_repeat(whole, part->origins[i].path);
    for (size_t i = 0; i < part->origin_count; i++)
        dataset_uses(whole, part->origins[i].kind, part->origins[i].path);
    for (size_t i = 0; i < part->note_count; i++) {
        whole->notes = grow(whole->notes, whole->note_count, sizeof *whole->notes);
        whole->notes[whole->note_count++] = part->notes[i];
    }
    part->note_count = 0;
}

void join_part(dataset *whole, dataset *part) {
    join_findings(whole, part);
    if (whole->frame_count + part->frame_count > RF_MAX_IMAGES ||
        whole->points.count + part->points.count > MAX_SPARSE_POINTS) {
        dataset_fail(whole, "a store holds at most %s images and %s points; pack fewer datasets",
                     cli_format_count(RF_MAX_IMAGES).text,
                     cli_format_count(MAX_SPARSE_POINTS).text);
        return;
    }
    if (whole->frame_count == 0) {
        whole->scene = part->scene;
        whole->has_subject = part->has_subject;
        memcpy(whole->subject, part->subject, sizeof whole->subject);
    } else if (part->error_count == 0) {
        join_scene(whole, part);
    }
    join_points(&whole->points, &part->points, whole->frame_count);
    for (size_t i = 0; i < part->frame_count; i++) {
        if (part->place.label)
            label_frame(&part->frames[i], part->place.label);
        whole->frames = grow(whole->frames, whole->frame_count, sizeof *whole->frames);
        whole->frames[whole->frame_count++] = part->frames[i];
    }
    part->frame_count = 0;
}

void finish_joining(dataset *whole) {
    const pack_options *options = whole->options;
    const char *const folders[] = {[COMPANION_MASK] = options->masks,
                                   [COMPANION_SILHOUETTE] = options->silhouettes,
                                   [COMPANION_DEPTH] = options->depths};
    char **files = allocate(whole->frame_count, sizeof *files);
    for (companion_kind kind = 0; kind < COMPANION_KINDS; kind++) {
        for (size_t i = 0; i < whole->frame_count; i++)
            files[i] = folders[kind] ? whole->frames[i].companions[kind].path : NULL;
        reject_shared_files(whole, companion_name(kind), files);
    }
    for (size_t layer = 0; layer < options->layers.count; layer++) {
        for (size_t i = 0; i < whole->frame_count; i++) {
            const layer_file *file =
                layers_find(&whole->frames[i].layers, options->layers.folders[layer].name);
            files[i] = file ? file->path : NULL;
        }
        reject_shared_files(whole, "layer file", files);
    }
    for (size_t i = 0; i < whole->frame_count; i++)
        files[i] = options->images ? whole->frames[i].path : NULL;
    reject_shared_files(whole, "image", files);
    free(files);
}
