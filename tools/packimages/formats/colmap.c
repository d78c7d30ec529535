/* A COLMAP project: finds its sparse model and its images, wherever the usual tools put them. */
#include "colmap.h"

#include "alloc.h"
#include "check/companion_files.h"
#include "format.h"
#include "layout/nearby.h"
#include "layout/place.h"
#include "locate.h"
#include "paths.h"
#include "ply.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const colmap_encoding *const encodings[] = {&colmap_binary, &colmap_text};

typedef struct model_place {
    char *folder;
    const colmap_encoding *encoding;
} model_place;

typedef struct model_list {
    model_place *places;
    size_t count;
} model_list;

static void add_place(model_list *list, const char *folder, const colmap_encoding *encoding) {
    list->places = grow(list->places, list->count, sizeof *list->places);
    list->places[list->count++] = (model_place){copy_text(folder), encoding};
}

static void free_places(model_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->places[i].folder);
    free(list->places);
}

static bool add_if_model(model_list *list, const char *folder) {
    for (size_t i = 0; i < CLI_COUNT(encodings); i++) {
        if (has_file(folder, encodings[i]->images_file)) {
            add_place(list, folder, encodings[i]);
            return true;
        }
    }
    return false;
}

static bool is_number(const char *name) {
    return name[0] && name[strspn(name, "0123456789")] == '\0';
}

static void add_numbered_models(model_list *list, const char *parent) {
    listing entries = list_folder(parent);
    for (size_t i = 0; i < entries.count; i++) {
        char *folder = path_join(parent, entries.names[i]);
        if (is_number(entries.names[i]))
            add_if_model(list, folder);
        free(folder);
    }
    listing_free(&entries);
}

static void add_model_of_file(model_list *list, const char *path) {
    const char *name = path_name(path);
    char *folder = path_folder(path);
    for (size_t i = 0; i < CLI_COUNT(encodings); i++)
        if (strcasecmp(name, encodings[i]->cameras_file) == 0 ||
            strcasecmp(name, encodings[i]->images_file) == 0 ||
            strcasecmp(name, encodings[i]->points_file) == 0)
            add_place(list, folder, encodings[i]);
    free(folder);
}

static model_list find_models(const char *path) {
    static const char *const usual_parents[] = {"sparse", "colmap/sparse"};
    model_list list = {0};
    if (!is_folder(path)) {
        add_model_of_file(&list, path);
        return list;
    }
    for (size_t i = 0; i < CLI_COUNT(usual_parents); i++) {
        char *parent = find_folder(path, usual_parents[i]);
        if (parent) {
            add_numbered_models(&list, parent);
            add_if_model(&list, parent);
        }
        free(parent);
    }
    if (list.count == 0 && !add_if_model(&list, path))
        add_numbered_models(&list, path);
    return list;
}

static char *require_file(dataset *set, const model_place *place, const char *name) {
    char *path = find_file(place->folder, name);
    if (!path)
        dataset_fail(set, "%s has no %s; copy the whole COLMAP model", place->folder, name);
    return path;
}

static size_t count_images(dataset *set, const model_place *place) {
    colmap_model model = {.set = set};
    char *path = require_file(set, place, place->encoding->images_file);
    size_t count = path && place->encoding->read_images(&model, path) ? model.image_count : 0;
    free(path);
    colmap_model_free(&model);
    return count;
}

/* Models are separate reconstructions, each in its own coordinates, so they are never merged. */
static const model_place *choose_largest(dataset *set, const model_list *list) {
    if (list->count == 1)
        return list->places;
    size_t *counts = allocate(list->count, sizeof *counts);
    size_t best = 0;
    for (size_t i = 0; i < list->count; i++) {
        counts[i] = count_images(set, &list->places[i]);
        best = counts[i] > counts[best] ? i : best;
    }
    for (size_t i = 0; i < list->count; i++)
        if (i != best)
            cli_warn("reading the model %s (%zu images), not %s (%zu); to pack that, choose it "
                     "with --model or name its folder",
                     list->places[best].folder, counts[best], list->places[i].folder, counts[i]);
    free(counts);
    return &list->places[best];
}

/* Drops the models that --model does not name. False if that would leave none. */
static bool keep_named_models(dataset *set, model_list *list) {
    model_list named = {0};
    char *names = copy_text("");
    for (size_t i = 0; i < list->count; i++) {
        char *folder = path_tidy(list->places[i].folder);
        if (strcasecmp(path_name(folder), set->options->model) == 0)
            add_place(&named, list->places[i].folder, list->places[i].encoding);
        char *longer = format_text("%s%s%s", names, i ? ", " : "", list->places[i].folder);
        free(names);
        free(folder);
        names = longer;
    }
    if (named.count == 0)
        dataset_fail(set, "there is no model \"%s\"; give --model the last part of one of: %s",
                     set->options->model, names);
    free(names);
    free_places(list);
    *list = named;
    return named.count > 0;
}

static bool belongs_to_model(const char *name) {
    return is_number(name) || strncasecmp(name, "sparse", 6) == 0 ||
           strncasecmp(name, "colmap", 6) == 0;
}

/* The nearest folder of that name, climbing from `start` only out of such as colmap/sparse/0. */
static char *find_project_folder(const char *start, const char *name) {
    char *found = find_folder(start, name);
    char *folder = realpath(start, NULL);
    while (!found && folder && belongs_to_model(path_name(folder))) {
        char *parent = path_folder(folder);
        free(folder);
        folder = parent;
        found = find_folder(folder, name);
    }
    free(folder);
    return found;
}

/* The model does not list its masks, so an image may well have none. */
static void find_masks(dataset *set, const char *folder) {
    file_finder finder = {0};
    const size_t shared = shared_folder_length(set);
    size_t missing = 0;
    const char *example = NULL;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        char *path = find_mask(&finder, folder, view->name);
        if (!path && shared && *view->name)
            path = find_mask(&finder, folder, view->name + shared);
        view->companions[COMPANION_MASK].path = path;
        if (!view->companions[COMPANION_MASK].path && missing++ == 0)
            example = view->name;
    }
    dataset_uses(set, ORIGIN_OTHER, folder);
    if (missing)
        cli_warn("%s has no mask for %zu of %zu images, such as %s.png; they keep all their pixels",
                 folder, missing, set->frame_count, example);
    finder_free(&finder);
}

/* A dense workspace has stereo beside sparse. Where there are geometric maps, the photometric ones
 * are a first pass that is not filtered. */
static void find_depth_maps(dataset *set, const char *model) {
    char *workspace = parent_folder(model);
    char *folder = find_folder(workspace, "stereo/depth_maps");
    static const char *const endings[] = {"geometric.bin", "photometric.bin"};
    file_finder finder = {0};
    size_t found = 0;
    for (size_t kind = 0; folder && !found && kind < CLI_COUNT(endings); kind++) {
        for (size_t i = 0; i < set->frame_count; i++) {
            char *name = format_text("%s.%s", set->frames[i].name, endings[kind]);
            char *path = finder_find(&finder, folder, name);
            set->frames[i].companions[COMPANION_DEPTH].path = path;
            found += path != NULL;
            free(name);
        }
    }
    if (found && found < set->frame_count)
        cli_warn("%s has no depth map for %zu of %zu images; they are packed without depth", folder,
                 set->frame_count - found, set->frame_count);
    finder_free(&finder);
    free(folder);
    free(workspace);
}

static void locate_files(dataset *set, const char *start) {
    char *masks = find_project_folder(start, "masks");
    if (!masks)
        masks = set->place.masks ? copy_text(set->place.masks) : find_own_folder(set, "masks");
    if (masks && !set->options->no_masks && !set->options->masks)
        find_masks(set, masks);
    char *images = find_project_folder(start, "images");
    locate_images(set, images ? images : start);
    free(images);
    free(masks);
}

/* Some exporters for splatting write the points only as PLY. */
static void read_points(colmap_model *model, const model_place *place) {
    dataset *set = model->set;
    char *path = find_file(place->folder, place->encoding->points_file);
    if (path)
        place->encoding->read_points(model, path);
    if (set->points.count == 0) {
        free(path);
        path = find_file(place->folder, "points3D.ply");
        if (path)
            ply_read_points(set, path, 1);
    }
    if (path)
        dataset_uses(set, ORIGIN_POINTS, path);
    free(path);
}

static void read_model(dataset *set, const char *path, const model_place *place) {
    const colmap_encoding *encoding = place->encoding;
    char *cameras = require_file(set, place, encoding->cameras_file);
    char *images = require_file(set, place, encoding->images_file);
    colmap_model model = {.set = set};

    dataset_uses(set, ORIGIN_POSES, place->folder);
    add_own_folders(set, place->folder);
    find_row_above(&set->place, place->folder);
    if (cameras && images && encoding->read_cameras(&model, cameras) &&
        encoding->read_images(&model, images) && colmap_make_frames(&model, cameras, images))
        read_points(&model, place);
    if (!set->options->no_depth)
        find_depth_maps(set, place->folder);
    locate_files(set, is_folder(path) ? path : place->folder);

    colmap_model_free(&model);
    free(images);
    free(cameras);
}

static void read_colmap(dataset *set, const char *path) {
    model_list list = find_models(path);
    if (!set->options->model || keep_named_models(set, &list))
        read_model(set, path, choose_largest(set, &list));
    free_places(&list);
}

static bool recognizes_colmap(const char *path) {
    model_list list = find_models(path);
    bool found = list.count > 0;
    free_places(&list);
    return found;
}

const dataset_format colmap_format = {"colmap", "a COLMAP model", recognizes_colmap, read_colmap};
