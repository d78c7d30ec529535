/* A frame's further files: those that it lists, and those that lie beside its image. */
#include "transforms.h"

#include "alloc.h"
#include "locate.h"
#include "paths.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Takes `name`. */
static char *find_path(file_finder *finder, const char *folder, char *name) {
    char *path = finder_find(finder, folder, name);
    free(name);
    return path;
}

char *transforms_find_file(transforms_file *file, const char *listed) {
    return find_path(&file->finder, file->folder, path_tidy(listed));
}

/* Without `skipping_flag`, the option that packs without such files, the file may be missing. */
static char *find_listed(const key_scope *keys, const char *key, const char *skipping_flag) {
    const char *listed = json_name(key_lookup(keys, key));
    if (!listed) {
        key_refuse(keys, key, "a file's path");
        return NULL;
    }
    char *with_extension = format_text("%s.png", listed);
    char *path = transforms_find_file(keys->file, listed);
    path = path ? path : transforms_find_file(keys->file, with_extension);
    free(with_extension);
    const companion_kind kind = strstr(key, "depth") ? COMPANION_DEPTH : COMPANION_MASK;
    if (!path)
        path = locate_moved_companion(keys->file->set, &keys->file->finder, keys->file->folder,
                                      listed, kind);
    if (!path && skipping_flag)
        frame_reject(keys->view, "its \"%s\", %.200s, is not in %s; restore it, or use %s", key,
                     listed, keys->file->folder, skipping_flag);
    return path;
}

static void read_nerfstudio_depth(const key_scope *keys) {
    const double millimetres = 0.001;
    keys->view->companions[COMPANION_DEPTH].path =
        find_listed(keys, "depth_file_path", "--no-depth");
    keys->view->image.depth_scale =
        key_number(keys, "depth_unit_scale_factor", positive_number, millimetres) *
        keys->file->applied_scale;
}

static void read_instant_ngp_depth(const key_scope *keys) {
    if (key_is_off(keys, "enable_depth_loading"))
        return;
    transforms_file *file = keys->file;
    double scale = key_number(keys, "integer_depth_scale", any_number, 0);
    if (scale <= 0 && file->set->options->depth_scale == 0) {
        if (transforms_first_warning(file, WARNING_DEPTH))
            cli_warn("%s: \"depth_path\" is not read, since there is no \"integer_depth_scale\" "
                     "above 0; give the world units in one step of depth with --depth-scale",
                     file->path);
        return;
    }
    keys->view->companions[COMPANION_DEPTH].path = find_listed(keys, "depth_path", NULL);
    keys->view->image.depth_scale = scale;
    if (!keys->view->companions[COMPANION_DEPTH].path &&
        transforms_first_warning(file, WARNING_DEPTH))
        cli_warn("%s: as in instant-ngp, a frame has no depth if its \"depth_path\" is no file, "
                 "such as %.200s",
                 file->path, json_quote(key_lookup(keys, "depth_path")));
}

static bool wants_masks(const pack_options *options) {
    return !options->no_masks && !options->masks;
}

/* nerfstudio heeds the key only on a fisheye. Its Eyeful Tower converter writes fractions such as
 * 0.45, which its samplers have taken for a share of half the image, and since 1.0.3 for pixels. */
static void read_circle(const key_scope *keys) {
    static const char key[] = "fisheye_crop_radius";
    const rf_lens lens = keys->view->image.camera.lens;
    if ((lens != RF_LENS_FISHEYE && lens != RF_LENS_FISHEYE624) ||
        !key_is_in_use(key_lookup(keys, key)))
        return;
    const double radius = key_number(keys, key, positive_number, 0);
    if (radius > 1)
        keys->view->calibration.circle_radius_px = radius;
    else if (radius > 0 && transforms_first_warning(keys->file, WARNING_CIRCLE))
        cli_warn("%s: \"%s\" is %g, a fraction that does not say of what, so no circle is cropped; "
                 "give the radius in pixels, or use --masks",
                 keys->file->path, key, radius);
}

static void find_dynamic_mask(file_finder *finder, frame *view, const char *folder,
                              const char *stem) {
    char *path = find_path(finder, folder, format_text("dynamic_mask_%s.png", stem));
    companion *mask = &view->companions[COMPANION_MASK];
    if (path && !mask->path) {
        *mask = (companion){.path = path, .inverted = true};
        return;
    }
    if (path && !mask->inverted)
        frame_reject(view, "it has two masks, %s and %s; merge them, or remove one", mask->path,
                     path);
    free(path);
}

/* instant-ngp adds .alpha to the name as the JSON lists it, with or without its extension. */
static char *find_alpha(file_finder *finder, const char *folder, const char *stem,
                        const char *extension) {
    char *path = find_path(finder, folder, format_text("%s%s.alpha%s", stem, extension, extension));
    return path ? path : find_path(finder, folder, format_text("%s.alpha%s", stem, extension));
}

/* False after dataset_fail. */
static bool find_sidecars(dataset *set, file_finder *finder, frame *view, const char *image) {
    char *folder = path_folder(image);
    const char *extension = path_extension(image);
    char *stem = format_text("%.*s", path_stem_length(path_name(image)), path_name(image));
    if (wants_masks(set->options))
        find_dynamic_mask(finder, view, folder, stem);
    companion *alpha = &view->companions[COMPANION_SILHOUETTE];
    if (!alpha->path)
        alpha->path = find_alpha(finder, folder, stem, *extension ? extension : ".png");

    char *rays = find_path(finder, folder, format_text("rays_%s.dat", stem));
    bool supported = !rays || dataset_fail(set,
                                           "%s (a file of rays) is not supported; move such files "
                                           "away to pack without them",
                                           rays);
    free(rays);
    free(stem);
    free(folder);
    return supported;
}

void transforms_read_companions(const key_scope *keys) {
    transforms_file *file = keys->file;
    const pack_options *options = file->set->options;
    if (key_lookup(keys, "mask_path") && !key_is_off(keys, "has_mask"))
        keys->view->companions[COMPANION_MASK].path =
            find_listed(keys, "mask_path", wants_masks(options) ? "--no-masks" : NULL);
    if (key_lookup(keys, "foreground_mask") && !key_is_off(keys, "has_foreground_mask"))
        keys->view->companions[COMPANION_SILHOUETTE].path =
            find_listed(keys, "foreground_mask",
                        options->no_masks || options->silhouettes ? NULL : "--no-masks");
    if (wants_masks(options))
        read_circle(keys);
    if (!options->no_depth && key_lookup(keys, "depth_file_path"))
        read_nerfstudio_depth(keys);
    else if (!options->no_depth && key_lookup(keys, "depth_path"))
        read_instant_ngp_depth(keys);
    else if (!options->no_depth && key_lookup(keys, "sensor_depth_path") &&
             !key_is_off(keys, "has_sensor_depth")) /* sdfstudio's, in the units of the poses */
        keys->view->companions[COMPANION_DEPTH].path =
            find_listed(keys, "sensor_depth_path", "--no-depth");

    /* --images often has smaller copies without sidecar files, so look beside the listed image. */
    if (options->images) {
        char *listed = path_join(file->folder, keys->view->name);
        find_sidecars(file->set, &file->finder, keys->view, listed);
        free(listed);
    }
}

void transforms_read_sidecars(dataset *set) {
    file_finder finder = {0};
    const char *alpha = NULL;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (view->path && !find_sidecars(set, &finder, view, view->path))
            break;
        const char *silhouette = view->companions[COMPANION_SILHOUETTE].path;
        if (!alpha && silhouette && strcasestr(path_name(silhouette), ".alpha."))
            alpha = silhouette;
    }
    if (alpha && !set->options->no_masks && !set->options->silhouettes)
        cli_warn("files such as %s are read as silhouettes: greys are alpha as they stand, where "
                 "instant-ngp darkens them by the sRGB curve",
                 alpha);
    finder_free(&finder);
}
