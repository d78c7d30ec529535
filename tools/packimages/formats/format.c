#include "format.h"

#include "files/finder.h"
#include "paths.h"

#include <string.h>
#include <strings.h>

/* In order of preference: a transforms.json is usually made from the COLMAP model beside it, and
 * NSVF, IDR and LLFF drop the lens's distortion. A new format goes last, so that no folder changes
 * its meaning. */
static const dataset_format *const formats[] = {
    &transforms_format, &colmap_format,   &nsvf_format,    &idr_format,
    &llff_format,       &meganerf_format, &eyeful_format,  &sdfstudio_format,
    &neus2_format,      &mvsnet_format,   &polycam_format, &nerfies_format};

static const dataset_format *find_by_name(const char *name) {
    for (size_t i = 0; i < CLI_COUNT(formats); i++)
        if (strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

const char *parse_format_name(const char *text, void *target) {
    const dataset_format *found = find_by_name(text);
    if (!found)
        return "transforms, colmap, nsvf, idr, llff, meganerf, eyeful, sdfstudio, neus2, mvsnet, "
               "polycam or nerfies";
    *(const char **)target = found->name;
    return NULL;
}

/* The first format from number `*next` on that is there. `*next` moves past it. */
static const dataset_format *find_by_content(const char *path, size_t *next) {
    while (*next < CLI_COUNT(formats)) {
        const dataset_format *format = formats[(*next)++];
        if (format->recognizes(path))
            return format;
    }
    return NULL;
}

void refuse_unknown_format(dataset *set, const char *path) {
    if (is_folder(path))
        dataset_fail(set,
                     "%s has no transforms.json, transforms_train.json, COLMAP model (sparse/0), "
                     "NSVF pose folder, cameras_sphere.npz, cameras.npz, poses_bounds.npy or other "
                     "known poses, nor have its subfolders; name the pose file if it is elsewhere, "
                     "or run COLMAP to get poses",
                     path);
    else
        dataset_fail(set,
                     "%s is not a supported pose file; name a .json, .npz or .npy file, COLMAP's "
                     "images.bin or images.txt, NSVF's intrinsics.txt, or the dataset's folder",
                     path);
}

static const dataset_format *choose_format(dataset *set, const char *path) {
    size_t next = 0;
    const dataset_format *first = find_by_content(path, &next);
    if (!first)
        return NULL;
    const pack_options *options = set->options;
    if (options->format || options->model) {
        const dataset_format *wanted = find_by_name(options->format ? options->format : "colmap");
        if (wanted->recognizes(path))
            return wanted;
        dataset_fail(set, "%s holds %s, not %s; leave out --%s, or name another dataset", path,
                     first->description, wanted->description, options->format ? "format" : "model");
        return NULL;
    }
    for (const dataset_format *other; (other = find_by_content(path, &next));)
        cli_warn("%s holds %s, which is read, and %s; to pack that, add --format %s", path,
                 first->description, other->description, other->name);
    return first;
}

bool has_known_format(const char *path) {
    size_t next = 0;
    return find_by_content(path, &next) != NULL;
}

void read_format(dataset *set, const char *path) {
    const dataset_format *chosen = choose_format(set, path);
    if (!chosen)
        return;
    snprintf(set->scene.source, sizeof set->scene.source, "%s", chosen->name);
    chosen->read(set, path);
}
