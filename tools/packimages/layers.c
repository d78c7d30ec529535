#include "layers.h"

#include "alloc.h"
#include "formats/image_folder.h"
#include "locate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A folder that an option names, and the file in it for each frame. */
typedef struct layer_folder {
    layer_kind kind;
    const char *option;
    const char *path; /* NULL without the option */
    char **files;
} layer_folder;

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool lies_in(const char *path, const char *folder) {
    char *parent = path ? path_folder(path) : NULL;
    const bool inside = same_file(parent, folder);
    free(parent);
    return inside;
}

static bool is_located(const frame *view) {
    return view->state == FRAME_GOOD && view->path;
}

/* ---- Finding a frame's file ----------------------------------------------------------------- */

typedef struct search {
    file_finder finder;
    const char *folder;
    const frame *view;
} search;

typedef char *lookup(file_finder *finder, const char *folder, const char *name);

/* Takes `name`. An image is never its own mask. */
static char *find_named(search *query, lookup *find, char *name) {
    char *spelling = find(&query->finder, query->folder, name);
    char *path = spelling ? path_join(query->folder, spelling) : NULL;
    free(spelling);
    free(name);
    if (!same_file(path, query->view->path))
        return path;
    free(path);
    return NULL;
}

static char *find_by_name(search *query, const char *name) {
    char *path = find_named(query, finder_find, format_text("%s.png", name));
    const int stem_length = (int)(path_extension(name) - name);
    return path ? path : find_named(query, find_image, format_text("%.*s", stem_length, name));
}

/* The only file with the same number, whatever its leading zeros. */
static char *find_by_number(search *query, const char *name) {
    enum { MAX_DIGITS = 8 };
    const int folder_length = (int)(path_name(name) - name);
    const int64_t number = number_of_file(path_name(name));
    if (number < 0)
        return NULL;
    char *only = NULL;
    for (int width = snprintf(NULL, 0, "%" PRId64, number); width <= MAX_DIGITS; width++) {
        char *path = find_named(query, find_image,
                                format_text("%.*s%0*" PRId64, folder_length, name, width, number));
        if (path && only) {
            free(path);
            free(only);
            return NULL;
        }
        only = path ? path : only;
    }
    return only;
}

/* Tries the image's name with fewer and fewer of its leading folders. */
static char *find_under_folders(search *query, char *(*find)(search *, const char *)) {
    char *path = NULL;
    for (const char *name = query->view->name; !path && *name; name++)
        if ((name == query->view->name || name[-1] == '/') && *name != '/' && !strstr(name, "../"))
            path = find(query, name);
    return path;
}

/* Where the format has paired the image with a file in this folder, that pairing stands. */
static char *find_layer(search *query) {
    for (layer_kind kind = LAYER_MASK; kind <= LAYER_SILHOUETTE; kind++)
        if (lies_in(query->view->layers[kind].path, query->folder))
            return copy_text(query->view->layers[kind].path);
    char *path = find_under_folders(query, find_by_name);
    return path ? path : find_under_folders(query, find_by_number);
}

/* ---- A folder's files ----------------------------------------------------------------------- */

static int compare_files(const void *a, const void *b, void *files) {
    const size_t first = *(const size_t *)a, second = *(const size_t *)b;
    const int order = strcmp(((char **)files)[first], ((char **)files)[second]);
    return order ? order : (first > second) - (first < second);
}

/* Without their folders, train/0.png and test/0.png would both take 0.png. */
static void reject_shared_files(dataset *set, const layer_folder *folder, size_t *order,
                                size_t count) {
    qsort_r(order, count, sizeof *order, compare_files, folder->files);
    for (size_t i = 1; i < count; i++) {
        frame *pair[2] = {&set->frames[order[i - 1]], &set->frames[order[i]]};
        const char *file = folder->files[order[i]];
        if (strcmp(folder->files[order[i - 1]], file) != 0 ||
            strcmp(pair[0]->name, pair[1]->name) == 0)
            continue;
        for (int side = 0; side < 2; side++)
            frame_reject(pair[side], "the %s %s could be its own or that of %s; name it %s.png",
                         layer_name(folder->kind), file, pair[!side]->name, pair[side]->name);
    }
}

static void report_missing(dataset *set, const layer_folder *folder, bool found_any) {
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (!is_located(view) || folder->files[i])
            continue;
        const char *name = path_name(view->name);
        if (!found_any) {
            dataset_fail(set, "%s has no %s for any image, such as %s.png; give %s their folder",
                         folder->path, layer_name(folder->kind), name, folder->option);
            return;
        }
        frame_reject(view, "%s has no %s for it, or several; add one as %s.png", folder->path,
                     layer_name(folder->kind), name);
    }
}

static void search_folder(dataset *set, layer_folder *folder) {
    folder->files = allocate(set->frame_count, sizeof *folder->files);
    if (!folder->path)
        return;
    search query = {.folder = folder->path};
    size_t *found = allocate(set->frame_count, sizeof *found);
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        query.view = &set->frames[i];
        folder->files[i] = is_located(query.view) ? find_layer(&query) : NULL;
        if (folder->files[i])
            found[count++] = i;
    }
    report_missing(set, folder, count > 0);
    reject_shared_files(set, folder, found, count);
    free(found);
    finder_free(&query.finder);
}

/* ---- Options -------------------------------------------------------------------------------- */

/* Takes `path`, which may be NULL. */
static void replace_layer(layer *old, char *path) {
    free(old->path);
    *old = (layer){.path = path};
}

/* `named` has the frame's files from --masks and --silhouettes, and gives them up. */
static void choose_for_frame(const pack_options *options, frame *view, char *const named[2]) {
    for (layer_kind kind = LAYER_MASK; kind <= LAYER_SILHOUETTE; kind++) {
        layer *own = &view->layers[kind];
        const bool means_the_other = same_file(own->path, named[!kind]);
        if (named[kind] || options->no_masks || means_the_other)
            replace_layer(own, named[kind]);
        own->inverted ^= options->invert_masks;
    }
    if (options->no_depth)
        replace_layer(&view->layers[LAYER_DEPTH], NULL);
    if (options->depth_scale > 0)
        view->image.depth_scale = options->depth_scale;
    else if (view->image.depth_scale == 0)
        view->image.depth_scale = 1;
}

void choose_layers(dataset *set) {
    layer_folder masks = {LAYER_MASK, "--masks", set->options->masks, NULL};
    layer_folder silhouettes = {LAYER_SILHOUETTE, "--silhouettes", set->options->silhouettes, NULL};
    search_folder(set, &masks);
    search_folder(set, &silhouettes);
    for (size_t i = 0; i < set->frame_count; i++)
        choose_for_frame(set->options, &set->frames[i],
                         (char *[]){masks.files[i], silhouettes.files[i]});
    free(masks.files);
    free(silhouettes.files);
}

/* ---- Summary -------------------------------------------------------------------------------- */

/* How many good frames have such a layer. `example` becomes one of them. */
static size_t count_layers(const dataset *set, layer_kind kind, bool inverted,
                           const frame **example) {
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state == FRAME_GOOD && view->layers[kind].path &&
            view->layers[kind].inverted == inverted && count++ == 0)
            *example = view;
    }
    return count;
}

void note_layers(dataset *set) {
    const frame *example = NULL;
    size_t masked = 0;
    for (int inverted = 0; inverted < 2; inverted++) {
        const size_t masks = count_layers(set, LAYER_MASK, inverted, &example);
        const size_t silhouettes = count_layers(set, LAYER_SILHOUETTE, inverted, &example);
        if (masks)
            dataset_note(set, "masks", "%s: %s pixels are ignored",
                         cli_format_quantity(masks, "mask").text, inverted ? "white" : "black");
        if (silhouettes)
            dataset_note(set, "alpha", "%s: %s is the object, to be learned",
                         cli_format_quantity(silhouettes, "silhouette").text,
                         inverted ? "black" : "white");
        masked += masks + silhouettes;
    }
    const size_t depths = count_layers(set, LAYER_DEPTH, false, &example);
    if (depths)
        dataset_note(set, "depth", "%s: a value of 1 is %g in scene units, and 0 is unknown",
                     cli_format_quantity(depths, "depth map").text, example->image.depth_scale);

    if (set->options->invert_masks && !masked)
        cli_warn("--invert-masks does nothing, as there are no masks or silhouettes");
    if (set->options->depth_scale > 0 && !depths)
        cli_warn("--depth-scale does nothing, as there are no depth maps");
}
