/* Images keep their names, with .png for an extension, if that is safe for all of them. Otherwise
 * all are numbered, since a number given to just one could be another's name. */
#include "export_names.h"

#include "cli.h"
#include "json_output.h"
#include "store_access.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define EXTENSION ".png"

/* Leaves most of PATH_MAX to the folder's own path. */
enum { MAX_PATH_BYTES = 1024 };

static char *with_png_extension(const char *name) {
    const char *file = basename(name);
    const char *dot = strrchr(file, '.');
    size_t stem_bytes = dot && dot != file ? (size_t)(dot - name) : strlen(name);
    char *path = NULL;
    return asprintf(&path, "%.*s" EXTENSION, (int)stem_bytes, name) < 0 ? NULL : path;
}

static bool ends_with(const char *text, size_t length, const char *end) {
    return length >= strlen(end) && strncasecmp(text + length - strlen(end), end, strlen(end)) == 0;
}

/* Not "", "." or "..", and not a name that one of the files could have. */
static bool is_safe_folder(const char *folder, size_t length) {
    return strspn(folder, ".") < length && length <= NAME_MAX &&
           !ends_with(folder, length, EXTENSION) && !ends_with(folder, length, EXPORT_POSE_FILE);
}

static bool is_safe_path(const char *path) {
    /* Some readers of transforms.json take a backslash for a slash. */
    if (strlen(path) > MAX_PATH_BYTES || strchr(path, '\\') || !cli_is_utf8(path))
        return false;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
        if (!is_safe_folder(path, (size_t)(slash - path)))
            return false;
    return strlen(path) <= NAME_MAX;
}

/* Without regard to case, which the disk may not keep apart. */
static int compare_paths(const void *left, const void *right) {
    return strcasecmp(*(char *const *)left, *(char *const *)right);
}

/* `sorted` is scratch space for `count` pointers. */
static bool can_keep_names(char *const *names, uint32_t count, char **sorted) {
    for (uint32_t i = 0; i < count; i++) {
        if (!is_safe_path(names[i])) {
            cli_warn("%s is no safe path within a folder, so the files are numbered", names[i]);
            return false;
        }
        sorted[i] = names[i];
    }
    qsort((void *)sorted, count, sizeof *sorted, compare_paths);
    for (uint32_t i = 1; i < count; i++) {
        if (strcasecmp(sorted[i - 1], sorted[i]) == 0) {
            cli_warn("two images would become %s, so the files are numbered", sorted[i]);
            return false;
        }
    }
    return true;
}

static bool number_names(char **names, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        char *numbered = NULL;
        if (asprintf(&numbered, "images/%07u" EXTENSION, i) < 0)
            return false;
        free(names[i]);
        names[i] = numbered;
    }
    return true;
}

char **export_names_new(const rf_store *store) {
    uint32_t count = store_info(store).image_count;
    char **names = (char **)calloc(count + 1, sizeof *names);
    char **scratch = (char **)calloc(count + 1, sizeof *scratch);
    bool ok = names && scratch;
    for (uint32_t i = 0; ok && i < count; i++) {
        names[i] = with_png_extension(store_image(store, i).name);
        ok = names[i];
    }
    if (ok && !can_keep_names(names, count, scratch))
        ok = number_names(names, count);

    free((void *)scratch);
    if (ok)
        return names;
    export_names_free(names);
    return NULL;
}

void export_names_free(char **names) {
    for (char **name = names; name && *name; name++)
        free(*name);
    free((void *)names);
}
