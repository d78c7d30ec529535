#include "image_folder.h"

#include "alloc.h"
#include "files/image_files.h"
#include "paths.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

file_folder folder_open(const char *root, const char *const *names, const char *const *extensions) {
    for (; *names; names++) {
        file_folder folder = {.path = find_folder(root, *names)};
        if (folder.path)
            folder.files =
                extensions ? list_files(folder.path, extensions) : list_images(folder.path);
        if (folder.files.count)
            return folder;
        folder_close(&folder);
    }
    return (file_folder){0};
}

void folder_close(file_folder *folder) {
    listing_free(&folder->files);
    free(folder->path);
}

/* RealityScan keeps the mask of a.jpg beside it, as a.jpg.mask.png. */
static void drop_masks(listing *images) {
    size_t kept = 0;
    for (size_t i = 0; i < images->count; i++) {
        if (fnmatch("*.*.mask.*", images->names[i], FNM_CASEFOLD) == 0)
            free(images->names[i]);
        else
            images->names[kept++] = images->names[i];
    }
    images->count = kept;
}

file_folder folder_open_images(dataset *set, const char *root, const char *const *names) {
    const char *chosen = set->options->images;
    file_folder images = chosen ? (file_folder){copy_text(chosen), list_images(chosen)}
                                : folder_open(root, names, NULL);
    drop_masks(&images.files);
    if (images.files.count == 0) {
        char *path = chosen ? copy_text(chosen) : path_join(root, names[0]);
        dataset_fail(set, "there are no images in %s; name their folder with --images", path);
        free(path);
    }
    return images;
}

frame *folder_add_frame(dataset *set, const file_folder *images, size_t index, char *source) {
    const char *folder = set->options->images ? "" : path_name(images->path);
    char *name = path_join(folder, images->files.names[index]);
    frame *view = dataset_add_frame(set, name, source);
    free(name);
    return view;
}

frame *folder_add_camera(dataset *set, const file_folder *cameras, size_t index, const char *images,
                         size_t ending_length) {
    const char *file = cameras->files.names[index];
    char *name = format_text("%s%s%.*s", images, *images ? "/" : "",
                             (int)(strlen(file) - ending_length), file);
    frame *view = dataset_add_frame(set, name, path_join(path_name(cameras->path), file));
    free(name);
    return view;
}

void folder_warn_of_unposed(const dataset *set, const char *root, const char *images,
                            const file_folder *cameras, size_t camera_count) {
    file_folder found = folder_open(root, (const char *[]){images, NULL}, NULL);
    size_t count = 0;
    for (size_t i = 0; i < found.files.count; i++) /* BlendedMVS has a masked copy of each */
        count += !strcasestr(found.files.names[i], "_masked.");
    if (count > camera_count && !set->options->images)
        cli_warn("%s has %zu images for the %zu cameras in %s; those without one are left out",
                 found.path, count, camera_count, cameras->path);
    folder_close(&found);
}

void attach_depth_maps(dataset *set, size_t first, size_t end, const char *folder,
                       const char *extension, double scale) {
    file_finder finder = {0};
    size_t missing = 0;
    const char *example = NULL;
    for (frame *view = set->frames + first; first < end; first++, view++) {
        char **path = &view->companions[COMPANION_DEPTH].path;
        if (!view->path || *path || set->options->no_depth)
            continue;
        const char *image = path_name(view->path);
        char *name = format_text("%.*s%s", path_stem_length(image), image, extension);
        *path = finder_find(&finder, folder, name);
        view->image.depth_scale = *path ? scale : view->image.depth_scale;
        if (!*path && missing++ == 0)
            example = image;
        free(name);
    }
    if (missing)
        cli_warn("%s has no depth map for %s, such as %s; they are packed without depth", folder,
                 cli_format_quantity(missing, "image").text, example);
    finder_free(&finder);
}

void folder_attach_depth(dataset *set, const char *root, const char *name, const char *extension,
                         double scale) {
    char *folder = find_folder(root, name);
    if (folder && set->frame_count)
        attach_depth_maps(set, 0, set->frame_count, folder, extension, scale);
    free(folder);
}

static int compare_stems(const void *first, const void *second) {
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;
    const int64_t a_number = number_of_file(a), b_number = number_of_file(b);
    if (a_number >= 0 || b_number >= 0)
        return (a_number > b_number) - (a_number < b_number);
    const int a_length = path_stem_length(a), b_length = path_stem_length(b);
    return a_length == b_length ? strncasecmp(a, b, (size_t)a_length) : a_length - b_length;
}

/* Returns how many images found a partner. */
static size_t pair_by_name(dataset *set, const file_folder *images, const file_folder *partners,
                           const char **pairs) {
    const size_t count = partners->files.count;
    const char **sorted = allocate(count, sizeof *sorted);
    memcpy(sorted, partners->files.names, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_stems);
    for (size_t i = 1; i < count; i++)
        if (compare_stems(&sorted[i - 1], &sorted[i]) == 0)
            dataset_fail(set, "%s has both %s and %s; keep one of them", partners->path,
                         sorted[i - 1], sorted[i]);
    size_t paired = 0;
    for (size_t i = 0; i < images->files.count; i++) {
        const char **match =
            bsearch(&images->files.names[i], sorted, count, sizeof *sorted, compare_stems);
        pairs[i] = match ? *match : NULL;
        paired += match != NULL;
    }
    free(sorted);
    return paired;
}

const char **folder_pair(dataset *set, const file_folder *images, const file_folder *partners) {
    const size_t count = images->files.count;
    const char **pairs = allocate(count, sizeof *pairs);
    const size_t paired = pair_by_name(set, images, partners, pairs);
    const bool as_many = partners->files.count == count;
    if (paired == count || (paired > 0 && !as_many))
        return pairs;
    if (paired == 0 && as_many) {
        memcpy(pairs, partners->files.names, count * sizeof *pairs);
        dataset_note(set, "pairing", "%s by sorted order: %s goes with %s", partners->path,
                     pairs[0], images->files.names[0]);
        return pairs;
    }
    /* With as many files and some names alike, one side may count from 0 and the other from 1. */
    dataset_fail(set,
                 "%s has %s for the %s in %s, and %zu of the names match; name each file "
                 "after its image",
                 partners->path, cli_format_quantity(partners->files.count, "file").text,
                 cli_format_quantity(count, "image").text, images->path, paired);
    free(pairs);
    return NULL;
}

void folder_attach_companions(dataset *set, const file_folder *images,
                              const file_folder *companions, companion_kind kind) {
    const char **pairs = companions->path ? folder_pair(set, images, companions) : NULL;
    for (size_t i = 0; pairs && i < set->frame_count; i++) {
        /* A missing file is reported under the name that it should have. */
        const char *image = images->files.names[i];
        set->frames[i].companions[kind].path =
            pairs[i] ? path_join(companions->path, pairs[i])
                     : format_text("%s/%.*s%s", companions->path, path_stem_length(image), image,
                                   path_extension(companions->files.names[0]));
    }
    free(pairs);
}

void folder_attach_silhouettes(dataset *set, const char *root, const file_folder *images) {
    if (set->options->no_masks || set->options->silhouettes)
        return;
    file_folder masks = folder_open(root, (const char *[]){"mask", "masks", NULL}, NULL);
    folder_attach_companions(set, images, &masks, COMPANION_SILHOUETTE);
    folder_close(&masks);
}
