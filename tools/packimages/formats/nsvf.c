/* NSVF's layout, as KiloNeRF reads it: rgb/ and pose/ with a file for each view. */
#include "nsvf.h"

#include "alloc.h"
#include "format.h"
#include "image_folder.h"
#include "locate.h"
#include "paths.h"

#include <stdlib.h>
#include <strings.h>

static const char *const text_extensions[] = {".txt", NULL};

static char *find_intrinsics(const char *root) {
    char *path = find_file(root, "intrinsics.txt");
    return path ? path : find_file(root, "intrinsic.txt");
}

/* The path of a frame's text file. A frame that has none is rejected. */
static char *partner_path(frame *view, const file_folder *folder, const char *name) {
    if (!name)
        frame_reject(view, "%s has no .txt file of the same name; add it", folder->path);
    return name ? path_join(folder->path, name) : NULL;
}

static void read_poses(dataset *set, const file_folder *images, const file_folder *poses) {
    const bool world_to_camera = strcasecmp(path_name(poses->path), "extrinsic") == 0;
    const char **pairs = folder_pair(set, images, poses);
    size_t paired = 0;
    for (size_t i = 0; pairs && i < images->files.count; i++) {
        frame *view = folder_add_frame(set, images, i, format_text("view %zu", i));
        if (!view)
            break;
        char *path = partner_path(view, poses, pairs[i]);
        if (path)
            nsvf_read_pose(set, view, path, world_to_camera);
        paired += path != NULL;
        free(path);
    }
    if (pairs && paired < poses->files.count)
        cli_warn("left out %zu of %zu poses in %s that have no image", poses->files.count - paired,
                 poses->files.count, poses->path);
    free(pairs);
}

static void read_own_intrinsics(dataset *set, const file_folder *images,
                                const file_folder *folder) {
    const char **pairs = folder_pair(set, images, folder);
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        char *path = pairs ? partner_path(view, folder, pairs[i]) : NULL;
        if (path)
            nsvf_read_intrinsics(set, view, path, &view->calibration);
        if (!pairs)
            view->state = FRAME_LEFT_OUT;
        free(path);
    }
    free(pairs);
}

static void read_shared_intrinsics(dataset *set, const char *root) {
    char *path = find_intrinsics(root);
    calibration shared = set->frames[0].calibration;
    const bool valid =
        path ? nsvf_read_intrinsics(set, NULL, path, &shared)
             : dataset_fail(set, "%s has no intrinsics.txt; write the camera matrix in it", root);
    for (size_t i = 0; i < set->frame_count; i++) {
        set->frames[i].calibration = shared;
        if (!valid && set->frames[i].state == FRAME_GOOD)
            set->frames[i].state = FRAME_LEFT_OUT; /* one problem, not one for each frame */
    }
    free(path);
}

static void read_intrinsics(dataset *set, const char *root, const file_folder *images) {
    file_folder own = folder_open(root, (const char *[]){"intrinsic", NULL}, text_extensions);
    if (own.path) {
        read_own_intrinsics(set, images, &own);
        dataset_note(set, "cameras", "intrinsics for each view, from %s", own.path);
    } else {
        read_shared_intrinsics(set, root);
    }
    folder_close(&own);
}

/* The prefixes 0_, 1_ and 2_ are the splits' own numbers. RF_SPLIT_ALL for any other name. */
static rf_split split_of_name(const char *name) {
    return name[0] >= '0' && name[0] <= '2' && name[1] == '_' ? (rf_split)(name[0] - '0')
                                                              : RF_SPLIT_ALL;
}

static void assign_splits(dataset *set, const listing *images) {
    const char *example[RF_SPLIT_ALL + 1] = {0};
    for (size_t i = set->frame_count; i-- > 0;) {
        const rf_split split = split_of_name(images->names[i]);
        if (split != RF_SPLIT_ALL || set->frames[i].state == FRAME_GOOD)
            example[split] = images->names[i];
    }
    if (example[RF_SPLIT_ALL]) {
        if (example[RF_SPLIT_VAL] || example[RF_SPLIT_TEST])
            cli_warn("%s does not start with 0_, 1_ or 2_, so those are not taken as splits and "
                     "all images are train",
                     example[RF_SPLIT_ALL]);
        return;
    }
    for (size_t i = 0; i < set->frame_count; i++) {
        const rf_split split = split_of_name(images->names[i]);
        if (split != RF_SPLIT_ALL)
            set->frames[i].image.split =
                split == RF_SPLIT_VAL && !example[RF_SPLIT_TEST] ? RF_SPLIT_TEST : split;
    }
    if (example[RF_SPLIT_VAL] && !example[RF_SPLIT_TEST])
        dataset_note(set, "splits", "1_ is the test split, since no image starts with 2_");
}

/* NSVF defines no unit for its depth maps. */
static void attach_depth(dataset *set, const char *root, const file_folder *images) {
    if (set->options->no_depth || !has_folder(root, "depth"))
        return;
    file_folder depth =
        folder_open(root, (const char *[]){"depth", NULL},
                    (const char *[]){".npy", ".png", ".tif", ".tiff", ".exr", ".pfm", NULL});
    if (depth.path && set->options->depth_scale > 0)
        folder_attach_companions(set, images, &depth, COMPANION_DEPTH);
    else if (depth.path)
        cli_warn("%s is not read, since its unit is unknown; give it with --depth-scale",
                 depth.path);
    else
        cli_warn("the depth folder of %s is not read; it has no .npy, PNG, TIFF, EXR or PFM files",
                 root);
    folder_close(&depth);
}

static void read_nsvf(dataset *set, const char *path) {
    char *root = path_nearest_folder(path);
    file_folder images = folder_open_images(set, root, (const char *[]){"rgb", "color", NULL});
    file_folder poses =
        folder_open(root, (const char *[]){"pose", "extrinsic", NULL}, text_extensions);

    if (!poses.path)
        dataset_fail(set, "%s has no pose/*.txt; give each image a camera-to-world matrix there",
                     root);
    else if (strcasecmp(path_name(poses.path), "pose") == 0 && has_folder(root, "extrinsic"))
        cli_warn("reading %s, as KiloNeRF does, and not the folder extrinsic", poses.path);
    if (poses.path && images.files.count)
        read_poses(set, &images, &poses);
    if (set->frame_count) {
        read_intrinsics(set, root, &images);
        assign_splits(set, &images.files);
        folder_attach_silhouettes(set, root, &images);
        attach_depth(set, root, &images);
        locate_images(set, root);
    }
    nsvf_read_scene(set, root);

    folder_close(&poses);
    folder_close(&images);
    free(root);
}

static bool recognizes_nsvf(const char *path) {
    if (is_file(path))
        return strcasecmp(path_name(path), "intrinsics.txt") == 0 ||
               strcasecmp(path_name(path), "intrinsic.txt") == 0;
    char *intrinsics = find_intrinsics(path);
    const int signs = (intrinsics || has_folder(path, "intrinsic")) +
                      (has_folder(path, "pose") || has_folder(path, "extrinsic")) +
                      (has_folder(path, "rgb") || has_folder(path, "color"));
    free(intrinsics);
    return signs >= 2; /* the reader then names what is missing */
}

const dataset_format nsvf_format = {"nsvf", "an NSVF dataset", recognizes_nsvf, read_nsvf};
