#include "image_files.h"

#include "alloc.h"
#include "paths.h"

#include <stdlib.h>

static const char *const readable[] = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", NULL};

/* These have no decoder. They are found, where there is nothing better, to be refused by name. */
static const char *const unreadable[] = {".exr", ".bmp", ".tga", ".heic", ".heif", ".avif",
                                         ".dng", ".cr2", ".cr3", ".nef",  ".arw",  NULL};

listing list_images(const char *folder) {
    listing images = list_files(folder, readable);
    if (images.count)
        return images;
    listing_free(&images);
    return list_files(folder, unreadable);
}

static char *find_with_extension(file_finder *finder, const char *folder, const char *name,
                                 const char *const *extensions) {
    char *path = NULL;
    for (; !path && *extensions; extensions++) {
        char *candidate = format_text("%s%s", name, *extensions);
        path = finder_find(finder, folder, candidate);
        free(candidate);
    }
    return path;
}

static char *find_by_stem(file_finder *finder, const char *folder, const char *stem) {
    char *path = find_with_extension(finder, folder, stem, readable);
    return path ? path : find_with_extension(finder, folder, stem, unreadable);
}

/* A lost a.jpg must not be replaced by its mask, a.jpg.png. */
char *find_image(file_finder *finder, const char *folder, const char *name) {
    char *path = finder_find(finder, folder, name);
    return path || has_extension(name, readable) ? path : find_by_stem(finder, folder, name);
}

char *find_companion(file_finder *finder, const char *folder, const char *image_name) {
    char *path = find_with_extension(finder, folder, image_name, (const char *[]){".png", NULL});
    char *stem = format_text("%.*s", path_stem_length(image_name), image_name);
    path = path ? path : find_by_stem(finder, folder, stem);
    free(stem);
    return path;
}
