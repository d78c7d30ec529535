#include "unused_folders.h"

#include "alloc.h"
#include "files/image_files.h"
#include "formats/format.h"
#include "paths.h"
#include "place.h"
#include "survey.h"
#include "table.h"
#include "used.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct verdict {
    bool is_closed; /* nothing in it is to be reported, except point clouds */
    bool knows_owner;
    const char *owner; /* the folder of another dataset that it is in, or NULL */
} verdict;

typedef struct search {
    adviser *advice;
    survey tree;
    verdict *verdicts; /* one for each folder of the tree */
    used_folders used;
    file_finder finder;
    char *scans; /* the layout's, or NULL */
} search;

/* ---- Other datasets ------------------------------------------------------------------------- */

/* A subfolder with poses of its own is another dataset, and its files are not this one's. Telling
 * that is slow, so it is asked only where there is something to report. */
static const char *find_owner(search *query, size_t index) {
    const surveyed_folder *folder = &query->tree.folders[index];
    verdict *own = &query->verdicts[index];
    if (own->knows_owner)
        return own->owner;
    own->owner = folder->parent == index ? NULL : find_owner(query, folder->parent);
    if (!own->owner && !is_used_folder(&query->used, folder->path) &&
        !leads_to_own_folder(query->advice->set, folder->path) && holds_dataset(folder->path))
        own->owner = folder->path;
    own->knows_owner = true;
    return own->owner;
}

static bool is_of_other_dataset(search *query, size_t index, const char *path) {
    const char *owner = find_owner(query, index);
    if (owner && strcmp(owner, path) != 0)
        mention(query->advice, NOTHING, owner,
                "a dataset with poses and files of its own, such as %s; name it to pack it", path);
    return owner != NULL;
}

/* ---- Folders -------------------------------------------------------------------------------- */

/* masks_4 is a copy of masks, and is not reported separately. */
static bool is_shrunken_copy(file_finder *finder, const char *folder) {
    const int length = length_without_factor(folder);
    char *original = format_text("%.*s", length, folder);
    char *largest = folder[length] ? find_image_folder(finder, ".", original) : NULL;
    const bool is_copy = largest && !same_file(largest, folder);
    free(largest);
    free(original);
    return is_copy;
}

static bool holds_origin(const dataset *set, const char *folder) {
    bool found = false;
    for (size_t i = 0; !found && i < set->origin_count; i++)
        found = lies_within(set->origins[i].path, folder);
    return found;
}

/* Whether the folder has files of the kind that its name promises. Point clouds that their own
 * names give away are named one by one. */
static bool keeps_promise(const dataset *set, content holds, const surveyed_folder *folder) {
    if (holds == SPLITS)
        return !dataset_has_origin(set, ORIGIN_SPLITS);
    if (holds == POINTS)
        return folder->has_unreadable_arrays && folder->telltales.count == 0;
    /* Phototourism has its depth once more, in HDF5. */
    return folder->has_images || (folder->has_unreadable_arrays &&
                                  !(holds == DEPTH && dataset_has_origin(set, ORIGIN_DEPTH)));
}

/* Reports the folder if it is unused. Returns true if its contents need no reports of their own. */
static bool look_at_folder(search *query, size_t index) {
    adviser *advice = query->advice;
    const surveyed_folder *folder = &query->tree.folders[index];
    const char *path = folder->path, *name = path_name(path);
    const content holds = content_of_folder(name);
    if (holds == NOTHING || is_used_folder(&query->used, path))
        return false;
    if (is_settled(advice, holds, name) || is_shrunken_copy(&query->finder, path))
        return true;
    if (!keeps_promise(advice->set, holds, folder) || holds_origin(advice->set, path))
        return false;
    if (is_of_other_dataset(query, index, path))
        return true;
    char *any_file = path_join(path, "FILE");
    const bool is_readable = holds != POINTS && folder->has_images;
    pass_over(advice, holds, path, holds == SPLITS ? any_file : is_readable ? path : NULL);
    free(any_file);
    return true;
}

/* ---- Files ---------------------------------------------------------------------------------- */

/* Trainers for splatting save points3D.ply beside the points3D.bin that they make it from. */
static bool is_copy_of_points(const dataset *set, const char *path) {
    const int length = path_stem_length(path);
    bool is_copy = false;
    for (size_t i = 0; i < set->origin_count; i++)
        is_copy |= set->origins[i].kind == ORIGIN_POINTS &&
                   path_stem_length(set->origins[i].path) == length &&
                   strncmp(set->origins[i].path, path, (size_t)length) == 0;
    return is_copy;
}

/* A dense workspace has other images than the model that it is made from, but the same world. */
static bool is_dense_workspace(const surveyed_folder *folder) {
    bool found = false;
    for (size_t i = 0; i < folder->telltales.count; i++)
        found |= strcasecmp(folder->telltales.names[i], "fused.ply") == 0;
    return found;
}

static bool is_ply(const char *path) {
    return has_extension(path, (const char *[]){".ply", NULL});
}

/* A scanner's folder may have a cloud for each moment. */
static bool is_series(const surveyed_folder *folder) {
    enum { FEW_CLOUDS = 5 };
    size_t clouds = 0;
    for (size_t i = 0; i < folder->telltales.count && clouds <= FEW_CLOUDS; i++)
        clouds += content_of_file(folder->telltales.names[i]) == POINTS;
    return clouds > FEW_CLOUDS;
}

static void look_at_points(search *query, size_t index, const char *path) {
    adviser *advice = query->advice;
    const surveyed_folder *folder = &query->tree.folders[index];
    const dataset_place *place = &advice->set->place;
    if (is_copy_of_points(advice->set, path) ||
        (!is_dense_workspace(folder) && is_of_other_dataset(query, index, path)))
        return;
    if (same_file(folder->path, query->scans) && place->row->world_of_scans) {
        char *poses = path_join(place->top, place->row->world_of_scans);
        char *poses_word = shell_word(poses), *points_word = shell_word(path);
        mention(advice, POINTS, path,
                "which is not in these poses' world; to keep it, pack %s with --points %s",
                poses_word, points_word);
        free(points_word);
        free(poses_word);
        free(poses);
    } else if (folder->parent != index && is_series(folder)) {
        char *any_file = path_join(folder->path, "FILE");
        pass_over(advice, POINTS, folder->path, is_ply(path) ? any_file : NULL);
        free(any_file);
    } else {
        pass_over(advice, POINTS, path, is_ply(path) ? path : NULL);
    }
}

/* Subfolders often have a file for each image, such as NSVF's pose/2_test_0007.txt. */
static bool matters_in_subfolder(const dataset *set, content holds, const char *name) {
    if (holds == SPLITS)
        return !dataset_has_origin(set, ORIGIN_SPLITS) && !strpbrk(name, "0123456789");
    if (holds == MASKS)
        return !dataset_has_origin(set, ORIGIN_MASKS) &&
               !dataset_has_origin(set, ORIGIN_SILHOUETTES);
    return holds == LENS;
}

static void look_at_file(search *query, size_t index, const char *name) {
    adviser *advice = query->advice;
    const char *folder = query->tree.folders[index].path;
    const content holds = content_of_file(name);
    if (is_settled(advice, holds, name) || (query->verdicts[index].is_closed && holds != POINTS))
        return;
    const bool is_own = index < query->tree.root_count && is_own_folder(advice->set, folder);
    char *path = path_join(folder, name);
    if (holds == POINTS) {
        look_at_points(query, index, path);
    } else if (holds == MODEL_POINTS) {
        is_of_other_dataset(query, index, path);
    } else if (is_own ? !(holds == MASKS && is_used_file(advice->set, path)) &&
                            !(holds == LENS && nsvf_format.recognizes(folder))
                      : matters_in_subfolder(advice->set, holds, name) &&
                            !is_of_other_dataset(query, index, path)) {
        pass_over(advice, holds, path, holds == MASKS ? NULL : path);
    }
    free(path);
}

/* ---- The search ----------------------------------------------------------------------------- */

/* Images that lie elsewhere may have masks beside them. */
static void add_neighbours(listing *roots, const dataset *set, const char *images) {
    enum { ENOUGH_ROOTS = 100 };
    char *parent = parent_folder(images);
    const bool is_covered = leads_to_own_folder(set, images) || is_own_folder(set, parent);
    listing names = is_covered ? (listing){0} : list_subfolders(parent, 1);
    for (size_t i = 0; i < names.count && roots->count < ENOUGH_ROOTS; i++)
        if (content_of_folder(names.names[i]) != NOTHING)
            listing_add(roots, path_join(parent, names.names[i]));
    listing_free(&names);
    free(parent);
}

static char *find_scans(const dataset_place *place) {
    if (!place->row || !place->row->scans)
        return NULL;
    char *download = parent_folder(place->top);
    char *scans = find_folder(download, place->row->scans);
    free(download);
    return scans;
}

static survey survey_dataset(const dataset *set, const char *images, const char *scans) {
    listing roots = {0};
    for (size_t i = 0; i < set->place.folders.count; i++)
        listing_add(&roots, copy_text(set->place.folders.names[i]));
    if (scans)
        listing_add(&roots, copy_text(scans));
    if (images)
        add_neighbours(&roots, set, images);
    const survey tree = survey_folders(&roots, set->frame_count);
    listing_free(&roots);
    return tree;
}

void look_through_folders(adviser *advice, const char *images) {
    dataset *set = advice->set;
    search query = {advice, .used = find_used_folders(set), .scans = find_scans(&set->place)};
    query.tree = survey_dataset(set, images, query.scans);
    query.verdicts = allocate(query.tree.count, sizeof *query.verdicts);
    for (size_t i = 0; i < query.tree.count; i++) {
        const surveyed_folder *folder = &query.tree.folders[i];
        const bool is_own = i < query.tree.root_count && is_own_folder(set, folder->path);
        query.verdicts[i].is_closed =
            query.verdicts[folder->parent].is_closed || (!is_own && look_at_folder(&query, i));
        for (size_t j = 0; j < folder->telltales.count; j++)
            look_at_file(&query, i, folder->telltales.names[j]);
    }
    if (query.tree.first_unfinished < query.tree.count)
        dataset_note(set, "unseen", "the search for unused files stopped short in %s",
                     query.tree.folders[query.tree.first_unfinished].path);
    free(query.verdicts);
    free(query.scans);
    finder_free(&query.finder);
    used_folders_free(&query.used);
    survey_free(&query.tree);
}
