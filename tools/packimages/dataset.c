#include "dataset.h"

#include "alloc.h"
#include "files/input.h"
#include "paths.h"
#include "planes/raster.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void place_free(dataset_place *place) {
    free(place->poses);
    listing_free(&place->folders);
    free(place->searched);
    free(place->no_images);
    free(place->top);
    free(place->images);
    free(place->masks);
}

void dataset_free(dataset *set) {
    for (size_t i = 0; i < set->frame_count; i++) {
        free(set->frames[i].name);
        free(set->frames[i].source);
        free(set->frames[i].path);
        free(set->frames[i].problem);
        free(set->frames[i].why_not_kept);
        layers_free(&set->frames[i].layers);
        for (int kind = 0; kind < COMPANION_KINDS; kind++)
            free(set->frames[i].companions[kind].path);
    }
    for (size_t i = 0; i < set->note_count; i++)
        free(set->notes[i]);
    free(set->notes);
    for (size_t i = 0; i < set->origin_count; i++)
        free(set->origins[i].path);
    free(set->origins);
    for (size_t i = 0; i < LISTED_PROBLEMS; i++)
        free(set->errors[i]);
    free(set->frames);
    points_free(&set->points);
    place_free(&set->place);
}

bool dataset_fail(dataset *set, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *error = format_text_v(format, arguments);
    va_end(arguments);

    bool wanted = set->error_count < LISTED_PROBLEMS;
    for (size_t i = 0; wanted && i < set->error_count; i++)
        wanted = strcmp(set->errors[i], error) != 0;
    if (wanted)
        set->errors[set->error_count++] = error;
    else
        free(error);
    return false;
}

bool dataset_fail_for(dataset *set, frame *view, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *problem = format_text_v(format, arguments);
    va_end(arguments);
    if (view)
        frame_reject(view, "%s", problem);
    else
        dataset_fail(set, "%s", problem);
    free(problem);
    return false;
}

char *dataset_read_file(dataset *set, frame *view, const char *path, size_t limit, size_t *size) {
    *size = file_bytes(path);
    if (*size > limit) {
        dataset_fail_for(set, view, "%s is past the limit of %s; pack the capture in parts", path,
                         cli_format_bytes(limit).text);
        return NULL;
    }
    FILE *file = input_open(path);
    if (!file) {
        dataset_fail_for(set, view, "cannot open %s: %s; %s", path, strerror(errno),
                         input_remedy());
        return NULL;
    }
    char *bytes = allocate(*size + 2, 1);
    if (fread(bytes, 1, *size, file) != *size) {
        dataset_fail_for(set, view, "cannot read all of %s; check the disk", path);
        free(bytes);
        bytes = NULL;
    }
    fclose(file);
    return bytes;
}

FILE *dataset_open_file(dataset *set, const char *path) {
    FILE *file = input_open(path);
    if (!file)
        dataset_fail(set, "cannot open %s: %s; %s", path, strerror(errno), input_remedy());
    return file;
}

void dataset_note(dataset *set, const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_v(format, arguments);
    va_end(arguments);
    set->notes = grow(set->notes, set->note_count, sizeof *set->notes);
    set->notes[set->note_count++] = format_text("%-8s %s", label, text);
    free(text);
}

void dataset_uses(dataset *set, origin_kind kind, const char *path) {
    for (size_t i = 0; i < set->origin_count; i++)
        if (set->origins[i].kind == kind && strcmp(set->origins[i].path, path) == 0)
            return;
    set->origins = grow(set->origins, set->origin_count, sizeof *set->origins);
    set->origins[set->origin_count++] = (origin){kind, copy_text(path)};
}

void dataset_passes_over(dataset *set, const char *path, const char *format, ...) {
    if (dataset_accounts_for(set, path))
        return;
    va_list arguments;
    va_start(arguments, format);
    char *reason = format_text_v(format, arguments);
    va_end(arguments);
    cli_warn("%s is not used; %s", path, reason);
    free(reason);
    dataset_uses(set, ORIGIN_OTHER, path);
}

bool dataset_has_origin(const dataset *set, origin_kind kind) {
    for (size_t i = 0; i < set->origin_count; i++)
        if (set->origins[i].kind == kind)
            return true;
    return false;
}

void dataset_forget(dataset *set, origin_kind kind) {
    for (size_t i = 0; i < set->origin_count; i++)
        if (set->origins[i].kind == kind)
            set->origins[i].kind = ORIGIN_OTHER;
}

bool dataset_accounts_for(const dataset *set, const char *path) {
    for (size_t i = 0; i < set->origin_count; i++)
        if (same_file(set->origins[i].path, path))
            return true;
    return false;
}

frame *dataset_add_frame(dataset *set, const char *listed_name, char *source) {
    if (set->frame_count == RF_MAX_IMAGES) {
        dataset_fail(set, "%s: a store holds at most %s images; pack the capture in parts", source,
                     cli_format_count(RF_MAX_IMAGES).text);
        free(source);
        return NULL;
    }
    set->frames = grow(set->frames, set->frame_count, sizeof *set->frames);
    frame *view = &set->frames[set->frame_count++];
    *view = (frame){
        .name = path_tidy(listed_name),
        .source = source,
        .calibration = {{NAN, NAN}, {NAN, NAN}, {NAN, NAN}, {NAN, NAN}, .pixel_center = 0.5},
        .image = {.size = sizeof(rf_image), .depth_scale = 1},
    };
    if (strlen(view->name) > RF_MAX_NAME_BYTES) {
        view->name[0] = '\0';
        frame_reject(view, "the image's name is longer than the limit of %d bytes; shorten it",
                     RF_MAX_NAME_BYTES);
    }
    return view;
}

size_t dataset_count(const dataset *set, frame_state state) {
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        count += set->frames[i].state == state;
    return count;
}

tally count_frames(const dataset *set, frame_test *test) {
    tally found = {0};
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].state == FRAME_GOOD && test(set, &set->frames[i]) && found.count++ == 0)
            found.first = &set->frames[i];
    return found;
}

bool enough_are_good(const pack_options *options, size_t good, size_t bad, const char *done) {
    if (good == 0)
        cli_fail("%s has no usable images", options->dataset);
    else if (bad && !options->skip_bad)
        cli_fail("%zu of %zu images cannot be %s; mend them, or leave them out with --skip-bad",
                 bad, bad + good, done);
    return good > 0 && (bad == 0 || options->skip_bad);
}

bool frame_reject(frame *view, const char *format, ...) {
    if (view->state != FRAME_GOOD)
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *cause = format_text_v(format, arguments);
    va_end(arguments);

    const char *image = view->path ? view->path : view->name;
    view->problem = *image ? format_text("%s (%s): %s", image, view->source, cause)
                           : format_text("%s: %s", view->source, cause);
    view->state = FRAME_BAD;
    free(cause);
    return false;
}

bool frame_finish_reading(frame *view, const char *path, FILE *file) {
    const bool read = file && !ferror(file);
    if (!read)
        frame_reject(view, "cannot read %s: %s; %s", path, strerror(errno), input_remedy());
    if (file)
        fclose(file);
    return read;
}

const char *companion_name(companion_kind kind) {
    static const char *const names[COMPANION_KINDS] = {"mask", "silhouette", "depth map"};
    return names[kind];
}

char *companion_label(const frame *view, companion_kind kind) {
    return format_text("its %s %s: ", companion_name(kind), view->companions[kind].path);
}

uint32_t turn_to_apply(const pack_options *options, const image_header *header) {
    return options->exif_rotate ? header->orientation : 0;
}

image_header header_as_turned(const pack_options *options, const image_header *header) {
    image_header turned = *header;
    if (orientation_transposes(turn_to_apply(options, header))) {
        turned.width = header->height;
        turned.height = header->width;
    }
    return turned;
}

bool is_resized(const pack_options *options, const frame *view) {
    const image_header file = header_as_turned(options, &view->header);
    const rf_camera *stored = &view->image.camera;
    return asks_for_resize(options) &&
           (stored->width != file.width || stored->height != file.height);
}

bool same_pose(const rf_camera *a, const rf_camera *b) {
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            if (a->camera_to_world[row][column] != b->camera_to_world[row][column])
                return false;
    return true;
}

void set_lens(rf_camera *camera, rf_lens lens, const double *distortion, size_t count) {
    bool distorts = false;
    for (size_t i = 0; i < count; i++) {
        camera->distortion[i] = distortion[i];
        distorts |= distortion[i] != 0;
    }
    camera->lens = lens == RF_LENS_OPENCV && !distorts ? RF_LENS_PINHOLE : lens;
}

void set_original_world(dataset *set, const char *path, double factor, const double center[3]) {
    if (!(factor > 0) || !isnormal(factor * factor * factor) ||
        !isfinite(center[0] + center[1] + center[2])) {
        dataset_fail(set, "%s: the scene is scaled by %g around (%g, %g, %g); correct that", path,
                     factor, center[0], center[1], center[2]);
        return;
    }
    for (int axis = 0; axis < 3; axis++) {
        set->scene.to_original[axis][axis] = factor;
        set->scene.to_original[axis][3] = center[axis];
    }
    set->scene.has_to_original = true;
    dataset_note(set, "world", "that of %s: the original is %.9g times it, plus (%.9g, %.9g, %.9g)",
                 path_name(path), factor, center[0], center[1], center[2]);
}

void points_free(point_cloud *points) {
    free(points->position);
    free(points->color);
    free(points->track_end);
    free(points->track_frame);
    *points = (point_cloud){0};
}

void points_add(point_cloud *points, const double position[3], const uint8_t color[3]) {
    points->position = grow(points->position, points->count, sizeof *points->position);
    points->color = grow(points->color, points->count, sizeof *points->color);
    points->track_end = grow(points->track_end, points->count, sizeof *points->track_end);
    memcpy(points->position[points->count], position, sizeof *points->position);
    memcpy(points->color[points->count], color, sizeof *points->color);
    points->track_end[points->count++] = points->track_length;
}

void points_add_sighting(point_cloud *points, uint32_t frame_index) {
    points->track_frame = grow(points->track_frame, points->track_length, sizeof(uint32_t));
    points->track_frame[points->track_length++] = frame_index;
    points->track_end[points->count - 1] = points->track_length;
}
