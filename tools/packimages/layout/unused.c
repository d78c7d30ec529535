#include "unused.h"

#include "alloc.h"
#include "files/image_files.h"
#include "paths.h"
#include "place.h"
#include "table.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

typedef enum content { MASKS, DEPTH, NORMALS, LABELS, POINTS, SPLITS, TEST_POSES, NOTHING } content;

/* Names that tell what a folder or a file holds. The first that fits counts. */
typedef struct telltale {
    const char *pattern;
    content holds;
} telltale;

static const telltale folder_names[] = {
    {"@(masked|normalized|normalised)*", NOTHING},
    {"*@(mask|silhouette|matte)*|alpha?(s)", MASKS},
    {"*depth*", DEPTH},
    {"*normal*", NORMALS},
    {"*@(label|semantic|segment|instance|panoptic)*|seg?(s)?(_*)", LABELS},
    {"split?(s)", SPLITS},
};

static const telltale file_names[] = {
    {"*.ply", POINTS},
    {"transform?(s)_@(test|val|eval|hold)*.json", TEST_POSES},
    {"transform*.json", NOTHING},
    {"test_traj.txt", NOTHING}, /* NSVF's path for a camera */
    {"@(*split*|test?(ing)?([_-]*)|*_test|val?([_-]*)|hold?(_)out*).@(txt|json|tsv|csv)", SPLITS},
};

/* What follows an image's name in that of a file beside it. */
static const telltale suffixes[] = {
    {"mask", MASKS}, {"depth", DEPTH}, {"normal", NORMALS}, {"label", LABELS}};

static content tell(const telltale *telltales, size_t count, const char *name) {
    content found = NOTHING;
    for (size_t i = count; i-- > 0;) {
        char *alternatives = format_text("@(%s)", telltales[i].pattern);
        if (fnmatch(alternatives, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            found = telltales[i].holds;
        free(alternatives);
    }
    return found;
}

bool is_named_like_companions(const char *name) {
    return tell(folder_names, CLI_COUNT(folder_names), name) != NOTHING;
}

/* ---- What is used --------------------------------------------------------------------------- */

/* Kinds of companion, then the image, and then its layers. */
enum { IMAGE = COMPANION_KINDS, FIRST_LAYER };

static const char *file_of(const frame *view, int kind) {
    if (view->state == FRAME_LEFT_OUT || !view->path)
        return NULL;
    if (kind >= FIRST_LAYER) {
        const size_t layer = (size_t)kind - FIRST_LAYER;
        return layer < view->layers.count ? view->layers.files[layer].path : NULL;
    }
    return kind == IMAGE ? view->path : view->companions[kind].path;
}

/* The deepest folder that has all files of a kind, or NULL if there are none. */
static char *shared_folder(const dataset *set, int kind) {
    const char *first = NULL;
    size_t length = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const char *path = file_of(&set->frames[i], kind);
        if (path && !first) {
            first = path;
            length = strlen(path);
        }
        while (path && length > 0 &&
               (first[length - 1] != '/' || strncmp(first, path, length) != 0))
            length--;
    }
    if (!first)
        return NULL;
    return length ? format_text("%.*s", (int)length - (length > 1), first) : copy_text(".");
}

void record_frame_origins(dataset *set) {
    static const origin_kind origins[] = {[COMPANION_MASK] = ORIGIN_MASKS,
                                          [COMPANION_SILHOUETTE] = ORIGIN_SILHOUETTES,
                                          [COMPANION_DEPTH] = ORIGIN_DEPTH,
                                          [IMAGE] = ORIGIN_IMAGES};
    for (int kind = 0; kind <= IMAGE; kind++) {
        char *folder = shared_folder(set, kind);
        if (folder)
            dataset_uses(set, origins[kind], folder);
        free(folder);
    }
}

static bool share_folder(const char *a, const char *b) {
    const size_t length = (size_t)(path_name(a) - a);
    return length == (size_t)(path_name(b) - b) && strncmp(a, b, length) == 0;
}

static bool holds_used_file(const dataset *set, const char *folder) {
    bool found = false;
    for (size_t i = 0; !found && i < set->origin_count; i++)
        found = lies_within(set->origins[i].path, folder);
    size_t most_layers = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        most_layers = MAX(most_layers, set->frames[i].layers.count);
    for (int kind = 0; kind < FIRST_LAYER + (int)most_layers; kind++) {
        const char *last = NULL;
        for (size_t i = 0; !found && i < set->frame_count; i++) {
            const char *path = file_of(&set->frames[i], kind);
            if (!path || (last && share_folder(path, last)))
                continue;
            char *parent = path_folder(last = path);
            found = lies_within(parent, folder);
            free(parent);
        }
    }
    return found;
}

/* masks_4 is a copy of masks, and needs no word of its own. */
static bool is_shrunken_copy(const char *folder) {
    const int length = length_without_factor(folder);
    char *original = format_text("%.*s", length, folder);
    file_finder finder = {0};
    char *largest = folder[length] ? find_image_folder(&finder, ".", original) : NULL;
    const bool is_copy = largest && !same_file(largest, folder);
    finder_free(&finder);
    free(largest);
    free(original);
    return is_copy;
}

/* ---- What is not ---------------------------------------------------------------------------- */

/* Whether the user has said what to do about such files, or the store has no use for more. */
static bool is_settled(const dataset *set, content holds, const char *name) {
    const pack_options *options = set->options;
    const layout *row = set->place.row;
    switch (holds) {
    case MASKS:
        return options->no_masks || options->masks || options->silhouettes ||
               (row && row->other_masks && dataset_has_origin(set, ORIGIN_MASKS) &&
                fnmatch(row->other_masks, name, FNM_CASEFOLD) == 0);
    case DEPTH:
        return options->no_depth;
    case NORMALS:
    case LABELS:
        return options->layers.without_own;
    case POINTS:
        return set->points.count > 0;
    case SPLITS:
        return options->splits || options->test_every;
    case TEST_POSES: /* a pose file that is named is read alone */
        return !is_folder(set->place.poses);
    default:
        return holds == NOTHING;
    }
}

/* Hierarchical 3DGS and Inria's trainer keep a scale and an offset for each map in this file. */
static bool is_monocular(const dataset *set, const char *path) {
    bool found = strcasestr(path_name(path), "mono") != NULL;
    for (size_t i = 0; !found && i < set->place.folders.count; i++)
        found = has_file(set->place.folders.names[i], "depth_params.json");
    return found;
}

/* `argument` is what the option would be given. */
static void pass_over(dataset *set, content holds, const char *path, const char *argument) {
    if (holds == MASKS)
        dataset_passes_over(set, path,
                            "add --masks %s to leave black pixels out of training, --silhouettes "
                            "to learn them as empty, or --no-masks",
                            argument);
    else if (holds == DEPTH && is_monocular(set, argument))
        dataset_passes_over(set, path,
                            "monocular depth is not in the scene's units, as --depths needs; keep "
                            "it with --layer mono_depth=%s, or add --no-depth",
                            argument);
    else if (holds == DEPTH)
        dataset_passes_over(set, path, "add --depths %s and its --depth-scale, or --no-depth",
                            argument);
    else if (holds == NORMALS || holds == LABELS)
        dataset_passes_over(set, path, "to keep such maps, add --layer %s=%s",
                            holds == NORMALS ? "normals" : "labels", argument);
    else if (holds == TEST_POSES)
        dataset_passes_over(
            set, path,
            "name it to pack it, or put its frames in the \"test_frames\" of the pose file");
    else if (holds == POINTS)
        dataset_passes_over(set, path, "if it has points in the poses' world, add --points %s",
                            argument);
    else
        dataset_passes_over(set, path, "if it lists the images of splits, add --splits %s%s",
                            argument, is_folder(argument) ? "/FILE" : "");
}

static bool holds_images(const char *folder, int levels) {
    listing entries = list_if_readable(folder);
    bool found = false;
    for (size_t i = 0; !found && i < entries.count; i++) {
        char *path = path_join(folder, entries.names[i]);
        found = is_image_name(path) ||
                (levels > 1 && is_folder(path) && holds_images(path, levels - 1));
        free(path);
    }
    listing_free(&entries);
    return found;
}

/* A subfolder with poses of its own is another dataset, and its files are not this one's. */
static bool is_in_other_dataset(const dataset *set, const char *folder) {
    char *parent = path_folder(folder);
    const bool is_other =
        !is_own_folder(set, parent) && holds_dataset(parent) && !holds_used_file(set, parent);
    free(parent);
    return is_other;
}

static void look_at_subfolders(dataset *set, const char *parent, int levels) {
    listing ways = list_subfolders(parent, levels);
    for (size_t i = 0; i < ways.count; i++) {
        const char *name = path_name(ways.names[i]);
        const content holds = tell(folder_names, CLI_COUNT(folder_names), name);
        char *folder = path_join(parent, ways.names[i]), *above = path_folder(ways.names[i]);
        if (!is_settled(set, holds, name) && !is_named_like_companions(above) &&
            (holds == SPLITS ? !dataset_has_origin(set, ORIGIN_SPLITS) : holds_images(folder, 3)) &&
            !is_shrunken_copy(folder) && !holds_used_file(set, folder) &&
            !is_in_other_dataset(set, folder) && !holds_dataset(folder))
            pass_over(set, holds, folder, folder);
        free(above);
        free(folder);
    }
    listing_free(&ways);
}

static void look_at_files(dataset *set, const char *folder) {
    listing entries = list_if_readable(folder);
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = entries.names[i];
        if (is_image_name(name))
            continue;
        const content holds = tell(file_names, CLI_COUNT(file_names), name);
        char *path = path_join(folder, name);
        if (!is_settled(set, holds, name) && is_file(path))
            pass_over(set, holds, path, path);
        free(path);
    }
    listing_free(&entries);
}

static bool is_used_by(const dataset *set, const frame *view, const char *path) {
    bool is_used = false;
    for (int kind = 0; kind < COMPANION_KINDS; kind++)
        is_used |= same_file(view->companions[kind].path, path);
    for (size_t i = 0; i < view->layers.count; i++)
        is_used |= same_file(view->layers.files[i].path, path);
    for (size_t i = 0; i < set->frame_count; i++)
        is_used |= set->frames[i].path && strcmp(set->frames[i].path, path) == 0;
    return is_used;
}

static void look_beside_image(dataset *set, const frame *view) {
    file_finder finder = {0};
    char *folder = path_folder(view->path);
    for (size_t i = 0; i < CLI_COUNT(suffixes); i++) {
        char *path = find_marked(&finder, folder, path_name(view->path), suffixes[i].pattern);
        if (path && !is_settled(set, suffixes[i].holds, "") && !is_used_by(set, view, path))
            pass_over(set, suffixes[i].holds, path, folder);
        free(path);
    }
    free(folder);
    finder_free(&finder);
}

/* Tidy datasets have images without poses and copies in other sizes, so these get no warning. */
static void note_other_images(dataset *set, const char *images, const char *parent) {
    size_t listed = 0, present = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        listed += set->frames[i].path != NULL;
    listing entries = list_if_readable(images);
    for (size_t i = 0; i < entries.count; i++)
        present += is_image_name(entries.names[i]) && !is_named_like_companions(entries.names[i]);
    listing_free(&entries);
    if (present > listed)
        dataset_note(set, "unposed", "%s in %s",
                     cli_format_quantity(present - listed, "more image").text, images);

    const char *name = path_name(images);
    char *others = NULL;
    entries = list_subfolders(parent, 1);
    for (size_t i = 0; i < entries.count; i++) {
        const char *other = entries.names[i];
        const int length = length_without_factor(name);
        if (strcmp(other, name) == 0 || length_without_factor(other) != length ||
            strncmp(other, name, (size_t)length) != 0)
            continue;
        char *longer = others ? format_text("%s, %s", others, other) : copy_text(other);
        free(others);
        others = longer;
    }
    if (others && fnmatch("image*", name, FNM_CASEFOLD) == 0)
        dataset_note(set, "also", "%s, which --images would take in place of %s", others, name);
    free(others);
    listing_free(&entries);
}

void warn_of_unused_files(dataset *set) {
    const listing *own = &set->place.folders;
    for (size_t i = 0; i < own->count; i++) {
        look_at_subfolders(set, own->names[i], 2);
        look_at_files(set, own->names[i]);
    }
    char *images = shared_folder(set, IMAGE);
    if (!images)
        return;
    /* Images that lie elsewhere may have masks beside them. */
    bool is_own = false;
    for (size_t i = 0; i < own->count; i++)
        is_own |= lies_within(own->names[i], images);
    char *beside = parent_folder(images);
    if (!is_own)
        look_at_subfolders(set, beside, 1);
    note_other_images(set, images, beside);
    free(beside);
    free(images);

    const frame *view = set->frames;
    while (!file_of(view, IMAGE))
        view++;
    look_beside_image(set, view);
}
