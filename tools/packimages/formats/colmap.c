/* A COLMAP project: finds its sparse model and its images, wherever the usual tools put them. */
#include "colmap.h"

#include "alloc.h"
#include "format.h"
#include "locate.h"
#include "paths.h"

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
        char *images = find_file(folder, encodings[i]->images_file);
        if (images) {
            add_place(list, folder, encodings[i]);
            free(images);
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
            cli_warn("reading the model %s (%zu images), not %s (%zu); to pack that, name it",
                     list->places[best].folder, counts[best], list->places[i].folder, counts[i]);
    free(counts);
    return &list->places[best];
}

static bool belongs_to_model(const char *name) {
    return is_number(name) || strncasecmp(name, "sparse", 6) == 0 ||
           strncasecmp(name, "colmap", 6) == 0;
}

/* The nearest "images" folder, climbing from `start` only out of folders like colmap/sparse/0. */
static char *find_image_folder(const char *start) {
    char *images = find_folder(start, "images");
    char *folder = realpath(start, NULL);
    while (!images && folder && belongs_to_model(path_name(folder))) {
        char *parent = path_folder(folder);
        free(folder);
        folder = parent;
        images = find_folder(folder, "images");
    }
    free(folder);
    return images ? images : copy_text(start);
}

static void locate_model_images(dataset *set, const char *path, const model_place *place) {
    char *images = find_image_folder(is_folder(path) ? path : place->folder);
    locate_images(set, images);

    /* The model does not say whether they were used, or what they mean. */
    char *project = path_folder(images);
    char *masks = find_folder(project, "masks");
    if (masks)
        cli_warn("%s is not read: masks are not supported, and all pixels are packed", masks);
    free(masks);
    free(project);
    free(images);
}

static void read_colmap(dataset *set, const char *path) {
    model_list list = find_models(path);
    const model_place *place = choose_largest(set, &list);
    const colmap_encoding *encoding = place->encoding;
    char *cameras = require_file(set, place, encoding->cameras_file);
    char *images = require_file(set, place, encoding->images_file);
    char *points = find_file(place->folder, encoding->points_file);
    colmap_model model = {.set = set};

    snprintf(set->scene.source, sizeof set->scene.source, "colmap");
    if (cameras && images && encoding->read_cameras(&model, cameras) &&
        encoding->read_images(&model, images) && colmap_make_frames(&model, cameras, images) &&
        points)
        encoding->read_points(&model, points);
    locate_model_images(set, path, place);

    colmap_model_free(&model);
    free(points);
    free(images);
    free(cameras);
    free_places(&list);
}

static bool recognizes_colmap(const char *path) {
    model_list list = find_models(path);
    bool found = list.count > 0;
    free_places(&list);
    return found;
}

const dataset_format colmap_format = {"a COLMAP model", recognizes_colmap, read_colmap};
