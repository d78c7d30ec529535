#include "image_files.h"

#include "alloc.h"
#include "paths.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static const char *const usual_types[] = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", NULL};

/* These are tried after the types above. All but EXR have no decoder, and are found only so that
 * the error can name the file. */
static const char *const other_types[] = {".exr", ".bmp", ".tga", ".heic", ".heif", ".avif",
                                          ".dng", ".cr2", ".cr3", ".nef",  ".arw",  NULL};

/* These hold measurements, such as depth. COLMAP refines its photometric maps to geometric ones. */
static const char *const arrays[] = {".npy", ".exr", ".pfm", ".geometric.bin", ".photometric.bin",
                                     NULL};

bool is_image_name(const char *name) {
    return has_extension(name, usual_types) || has_extension(name, other_types) ||
           has_extension(name, arrays) ||
           fnmatch("*.@(geo|photo)metric.bin", name, FNM_EXTMATCH) == 0;
}

listing list_images(const char *folder) {
    listing images = list_files(folder, usual_types);
    if (images.count)
        return images;
    listing_free(&images);
    return list_files(folder, other_types);
}

static char *find_with_extension(file_finder *finder, const char *folder, const char *stem,
                                 const char *const *extensions) {
    char *path = NULL;
    for (; !path && *extensions; extensions++) {
        char *candidate = format_text("%s%s", stem, *extensions);
        path = finder_find(finder, folder, candidate);
        free(candidate);
    }
    return path;
}

char *find_by_stem(file_finder *finder, const char *folder, const char *stem, bool arrays_first) {
    char *prefix = format_text("%s.", stem);
    const bool may_be_there = finder_may_have(finder, folder, prefix);
    free(prefix);
    const char *const *const kinds[] = {arrays, usual_types, other_types, arrays};
    char *path = NULL;
    for (size_t i = !arrays_first; may_be_there && !path && i < CLI_COUNT(kinds); i++)
        path = find_with_extension(finder, folder, stem, kinds[i]);
    return path;
}

/* A lost a.jpg must not be replaced by its mask, a.jpg.png. */
char *find_image(file_finder *finder, const char *folder, const char *name) {
    char *path = finder_find(finder, folder, name);
    return path || has_extension(name, usual_types) ? path
                                                    : find_by_stem(finder, folder, name, false);
}

char *find_marked(file_finder *finder, const char *folder, const char *image_name,
                  const char *mark) {
    const int stem_length = path_stem_length(image_name);
    char *stems[] = {format_text("%s.%s", image_name, mark),
                     format_text("%.*s.%s", stem_length, image_name, mark),
                     format_text("%.*s_%s", stem_length, image_name, mark)};
    char *path = NULL;
    for (size_t i = 0; i < CLI_COUNT(stems); i++) {
        path = path ? path : find_by_stem(finder, folder, stems[i], strcmp(mark, "mask") != 0);
        free(stems[i]);
    }
    return path;
}

int length_without_factor(const char *folder) {
    const char *underscore = strrchr(folder, '_');
    const bool has_factor = underscore && (fnmatch("_[1-9]", underscore, 0) == 0 ||
                                           fnmatch("_[1-9][0-9]", underscore, 0) == 0);
    return (int)(has_factor ? (size_t)(underscore - folder) : strlen(folder));
}

char *find_image_folder(file_finder *finder, const char *parent, const char *name) {
    enum { MAX_FACTOR = 32 };
    char *path = finder_find_folder(finder, parent, name);
    for (int factor = 1; !path && factor <= MAX_FACTOR; factor++) {
        char *copy = format_text("%s_%d", name, factor);
        if (finder_may_have(finder, parent, copy))
            path = finder_find_folder(finder, parent, copy);
        free(copy);
    }
    return path;
}
