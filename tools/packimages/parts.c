#include "parts.h"

#include "alloc.h"
#include "check/companions.h"
#include "check/layers.h"
#include "formats/format.h"
#include "formats/locate.h"
#include "formats/ply.h"
#include "join.h"
#include "layout/place.h"
#include "layout/search.h"
#include "layout/split_files.h"
#include "layout/unused.h"
#include "layout/used.h"
#include "paths.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- One part ------------------------------------------------------------------------------- */

static void read_named_points(dataset *set) {
    char *path = find_option_file(set, "--points", set->options->points);
    if (!path)
        return;
    points_free(&set->points);
    dataset_forget(set, ORIGIN_POINTS);
    ply_read_points(set, path, 1);
    dataset_uses(set, ORIGIN_POINTS, path);
    free(path);
}

static void read_files(dataset *set) {
    read_format(set, set->place.poses);
    if (!dataset_has_origin(set, ORIGIN_POSES))
        dataset_uses(set, ORIGIN_POSES, set->place.poses);
    for (size_t i = 0; i < set->origin_count; i++)
        if (set->origins[i].kind == ORIGIN_POSES)
            add_own_folders(set, set->origins[i].path);
    choose_splits(set);
    report_missing_images(set);
    choose_companions(set);
    choose_layers(set);
    record_frame_origins(set);
}

/* `named` is the folder that the user knows the part by. `label` is NULL for the only part. */
static void read_part(dataset *whole, const char *path, const char *named, const char *label) {
    pack_options options = *whole->options;
    options.dataset = named;
    options.no_depth |= options.depths != NULL; /* so that formats leave their own alone */
    dataset part = {.options = &options, .scene = RF_INIT(rf_scene), .place.label = label};
    find_place(&part, path, named);
    char *all_images = find_option_folder(&part, "--images", options.images);
    char *images = share_of_folder(&part, all_images);
    free(all_images);
    options.images = images;
    if (part.error_count == 0)
        read_files(&part);
    if (!label)
        read_named_points(&part);
    if (part.error_count == 0)
        warn_of_unused_files(&part, whole);
    join_part(whole, &part);
    dataset_free(&part);
    free(images);
}

/* ---- Names that keep the parts apart -------------------------------------------------------- */

/* Links are not followed, since the user's name for a folder is the one to keep. */
static char *absolute_folder(const char *path) {
    char *folder = path_nearest_folder(path);
    char *here = never_null(get_current_dir_name());
    char *joined = strstr(folder, "..") ? realpath(folder, NULL) : path_join(here, folder);
    char *tidy = path_tidy(joined ? joined : folder);
    free(joined);
    free(here);
    free(folder);
    return tidy;
}

static const char *last_components(const char *path, int count) {
    const char *start = path + strlen(path);
    while (start > path + 1 && (start[-1] != '/' || --count > 0))
        start--;
    return start;
}

/* The fewest trailing components that tell different folders apart. */
static int count_telling_components(const listing *folders) {
    int count = 1;
    for (size_t i = 0; i < folders->count; i++)
        for (size_t j = 0; j < i; j++)
            while (strcmp(folders->names[i], folders->names[j]) != 0 &&
                   strcmp(last_components(folders->names[i], count),
                          last_components(folders->names[j], count)) == 0)
                count++;
    return count;
}

static void read_several(dataset *set, const listing *paths, const listing *named) {
    listing folders = {0};
    for (size_t i = 0; i < named->count; i++)
        listing_add(&folders, absolute_folder(named->names[i]));
    const int components = count_telling_components(&folders);
    for (size_t i = 0; i < folders.count; i++)
        read_part(set, paths->names[i], named->names[i],
                  last_components(folders.names[i], components));
    finish_joining(set);
    apply_shared_split_file(set);
    read_named_points(set);
    dataset_note(set, "parts", "%zu datasets, whose poses are taken to share one world",
                 paths->count);
    listing_free(&folders);
}

void read_datasets(dataset *set) {
    const pack_options *options = set->options;
    listing paths = {0}, named = {0};
    for (size_t i = 0; i <= options->more_dataset_count; i++) {
        const char *operand = i ? options->more_datasets[i - 1] : options->dataset;
        listing found = find_datasets(set, operand);
        for (size_t j = 0; j < found.count; j++) {
            listing_add(&paths, copy_text(found.names[j]));
            listing_add(&named, copy_text(is_block(found.names[j]) ? found.names[j] : operand));
        }
        listing_free(&found);
    }
    if (paths.count > 1)
        read_several(set, &paths, &named);
    else if (paths.count == 1 && set->error_count == 0)
        read_part(set, paths.names[0], named.names[0], NULL);
    listing_free(&named);
    listing_free(&paths);
}
