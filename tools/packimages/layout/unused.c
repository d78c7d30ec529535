#include "unused.h"

#include "alloc.h"
#include "files/image_files.h"
#include "formats/format.h"
#include "paths.h"
#include "place.h"
#include "split_lists.h"
#include "table.h"
#include "telltales.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
    case MONO_DEPTH:
        return options->no_depth;
    case NORMALS:
    case LABELS:
    case CONFIDENCE:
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
static bool has_depth_parameters(const dataset *set) {
    bool found = false;
    for (size_t i = 0; !found && i < set->place.folders.count; i++)
        found = has_file(set->place.folders.names[i], "depth_params.json");
    return found;
}

/* What comes before and after the option's argument. */
static const struct {
    const char *before, *after;
} remedies[NOTHING] = {
    [MASKS] = {"add --masks ", " to leave black pixels out of training, --silhouettes to learn "
                               "them as empty, or --no-masks"},
    [DEPTH] = {"add --depths ", " and its --depth-scale, or --no-depth"},
    [MONO_DEPTH] = {"monocular depth and disparity are not in the scene's units, as --depths "
                    "needs; keep them with --layer mono_depth=",
                    ", or add --no-depth"},
    [NORMALS] = {"add --layer normal=", " to keep such maps"},
    [LABELS] = {"add --layer labels=", " to keep such maps"},
    [POINTS] = {"if it has points in the poses' world, add --points ", ""},
    [LENS] = {"the lenses are those of the poses, so correct them there if ", " is right"},
    [SPLITS] = {"if it lists the images of splits, add --splits ", ""},
    [TEST_POSES] = {"pack ", " by its name, or put its frames in the pose file's \"test_frames\""},
};

/* `argument` is what the option would be given: NULL if it cannot read the files as they are. */
static void pass_over(dataset *set, content holds, const char *path, const char *argument) {
    holds = holds == DEPTH && has_depth_parameters(set) ? MONO_DEPTH : holds;
    const char *first = argument          ? ""
                        : holds == POINTS ? "convert it to PLY, and "
                                          : "save a PNG or .npy file with each image's name in a "
                                            "folder DIR; then ";
    /* Tidy captures from phones have these, and few trainers use them. */
    if (holds == CONFIDENCE && !dataset_accounts_for(set, path))
        dataset_note(set, "also", "%s, which --layer confidence=DIR would keep", path);
    else if (holds != CONFIDENCE)
        dataset_passes_over(set, path, "%s%s%s%s", first, remedies[holds].before,
                            argument          ? argument
                            : holds == POINTS ? "FILE"
                                              : "DIR",
                            remedies[holds].after);
}

static bool is_unreadable_array(const char *name) {
    return has_extension(name, (const char *[]){".npz", ".pt", ".pth", ".h5", ".hdf5", ".mat",
                                                ".pkl", ".bin", ".dmb", ".dpt", ".raw", NULL});
}

static bool holds_file(const char *folder, bool (*is_wanted)(const char *), int levels) {
    listing entries = list_if_readable(folder);
    bool found = false;
    for (size_t i = 0; !found && i < entries.count; i++) {
        char *path = path_join(folder, entries.names[i]);
        found = is_wanted(path) ||
                (levels > 1 && is_folder(path) && holds_file(path, is_wanted, levels - 1));
        free(path);
    }
    listing_free(&entries);
    return found;
}

static bool is_ply(const char *name) {
    return has_extension(name, (const char *[]){".ply", NULL});
}

static bool is_point_cloud(const char *name) {
    return content_of_file(path_name(name)) == POINTS;
}

static void pass_over_folder(dataset *set, content holds, const char *folder) {
    enum { LEVELS = 3 };
    char *any_file = path_join(folder, "FILE");
    if (holds == SPLITS) {
        if (!dataset_has_origin(set, ORIGIN_SPLITS))
            pass_over(set, holds, folder, any_file);
    } else if (holds == POINTS) {
        if (holds_file(folder, is_point_cloud, 1))
            pass_over(set, holds, folder, holds_file(folder, is_ply, 1) ? any_file : NULL);
    } else if (holds_file(folder, is_image_name, LEVELS)) {
        pass_over(set, holds, folder, folder);
    } else if (holds_file(folder, is_unreadable_array, LEVELS) &&
               /* Phototourism has its depth once more, in HDF5. */
               !(holds == DEPTH && dataset_has_origin(set, ORIGIN_DEPTH))) {
        pass_over(set, holds, folder, NULL);
    }
    free(any_file);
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
        const content holds = content_of_folder(name);
        char *folder = path_join(parent, ways.names[i]), *above = path_folder(ways.names[i]);
        if (!is_settled(set, holds, name) && content_of_folder(above) == NOTHING &&
            !is_shrunken_copy(folder) && !holds_used_file(set, folder) &&
            !is_in_other_dataset(set, folder) && !holds_dataset(folder))
            pass_over_folder(set, holds, folder);
        free(above);
        free(folder);
    }
    listing_free(&ways);
}

static bool share_stem(const char *a, const char *b) {
    const int length = path_stem_length(path_name(a));
    if (length != path_stem_length(path_name(b)) ||
        strncmp(path_name(a), path_name(b), (size_t)length) != 0)
        return false;
    char *folders[] = {path_folder(a), path_folder(b)};
    const bool same = same_file(folders[0], folders[1]);
    free(folders[1]);
    free(folders[0]);
    return same;
}

/* a_depth.png beside a_depth.npy is a picture of it, and counts as used with it. */
static bool is_used_file(const dataset *set, const char *path) {
    for (const frame *view = set->frames; view < set->frames + set->frame_count; view++) {
        for (int kind = 0; kind < FIRST_LAYER + (int)view->layers.count; kind++) {
            const char *used = file_of(view, kind);
            if (used && share_stem(used, path))
                return true;
        }
    }
    return false;
}

static void look_at_files(dataset *set, const char *folder) {
    listing entries = list_if_readable(folder);
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = entries.names[i];
        const content holds = content_of_file(name);
        char *path = path_join(folder, name);
        const bool is_readable = holds == POINTS ? is_ply(name) : holds != MASKS;
        if (!is_settled(set, holds, name) && is_file(path) &&
            !(holds == MASKS && is_used_file(set, path)) &&
            !(holds == LENS && nsvf_format.recognizes(folder)))
            pass_over(set, holds, path, is_readable ? path : NULL);
        free(path);
    }
    listing_free(&entries);
}

/* What the rest of a file's name says, if `key` is a part of it: a_mask.png or depth-a.npy. */
static content content_beside(const char *name, const char *key) {
    const char *start = strstr(name, key), *end = start ? start + strlen(key) : NULL;
    if (!start || (start > name && isalnum((unsigned char)start[-1])) ||
        isalnum((unsigned char)*end) || !(is_image_name(name) || is_unreadable_array(name)))
        return NOTHING;
    char *rest = format_text("%.*s%s", (int)(start - name), name, end + (*end != '\0'));
    rest[path_stem_length(rest)] = '\0';
    const content holds = content_of_folder(rest);
    free(rest);
    return holds < POINTS ? holds : NOTHING;
}

/* sdfstudio has 0_depth.npy beside 0_rgb.png. */
static void look_beside_image(dataset *set, const char *image) {
    char *folder = path_folder(image);
    char *key = format_text("%.*s", path_stem_length(path_name(image)), path_name(image));
    if (fnmatch("?*_@(rgb|color)", key, FNM_EXTMATCH) == 0)
        *strrchr(key, '_') = '\0';
    file_finder finder = {0};
    listing entries = list_if_readable(folder);
    for (size_t i = 0; i < entries.count; i++) {
        const content holds = content_beside(entries.names[i], key);
        if (is_settled(set, holds, ""))
            continue;
        char *path = path_join(folder, entries.names[i]);
        char *paired = holds > DEPTH ? NULL
                                     : find_marked(&finder, folder, path_name(image),
                                                   holds == MASKS ? "mask" : "depth");
        if (!is_used_file(set, path))
            pass_over(set, holds, path, same_file(paired, path) ? folder : NULL);
        free(paired);
        free(path);
    }
    listing_free(&entries);
    finder_free(&finder);
    free(key);
    free(folder);
}

/* nerfstudio's converter names held-out images frame_eval_N, and others keep them in a folder. */
static void look_at_image_names(const dataset *set) {
    size_t held_out = 0, total = 0;
    const char *example = NULL;
    for (const frame *view = set->frames; view < set->frames + set->frame_count; view++) {
        if (view->image.split != RF_SPLIT_TRAIN)
            return;
        if (!file_of(view, IMAGE))
            continue;
        const rf_split split = split_named_in(view->name);
        if ((split == RF_SPLIT_VAL || split == RF_SPLIT_TEST) && held_out++ == 0)
            example = view->name;
        total++;
    }
    if (example && held_out < total && !is_settled(set, SPLITS, ""))
        cli_warn("all images are for training, though the names of %zu suggest that they are held "
                 "out, such as %s; to hold them out, list them in a file and add --splits FILE",
                 held_out, example);
}

/* Tidy datasets have images without poses and copies in other sizes, so these get no warning. */
static void note_other_images(dataset *set, const char *images, const char *parent) {
    size_t listed = 0, present = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        listed += set->frames[i].path != NULL;
    listing entries = list_if_readable(images);
    for (size_t i = 0; i < entries.count; i++)
        present +=
            is_image_name(entries.names[i]) && content_of_folder(entries.names[i]) == NOTHING;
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
    look_beside_image(set, view->path);
    look_at_image_names(set);
}
