#include "paths.h"

#include "alloc.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

uint64_t file_bytes(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool lies_within(const char *path, const char *folder) {
    char *inner = realpath(path, NULL), *outer = realpath(folder, NULL);
    const size_t length = outer ? strlen(outer) : 0;
    const bool within = inner && outer && strncmp(inner, outer, length) == 0 &&
                        (length == 1 || inner[length] == '/' || inner[length] == '\0');
    free(inner);
    free(outer);
    return within;
}

char *path_join(const char *folder, const char *name) {
    size_t length = strlen(folder);
    if (name[0] == '/' || length == 0 || strcmp(folder, ".") == 0)
        return copy_text(name);
    return format_text("%s%s%s", folder, folder[length - 1] == '/' ? "" : "/", name);
}

char *path_folder(const char *path) {
    int length = (int)(path_name(path) - path);
    return length ? format_text("%.*s", length > 1 ? length - 1 : 1, path) : copy_text(".");
}

char *path_nearest_folder(const char *path) {
    return is_folder(path) ? copy_text(path) : path_folder(path);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path) {
    const char *dot = strrchr(path_name(path), '.');
    return dot ? dot : path + strlen(path);
}

bool has_extension(const char *name, const char *const *extensions) {
    while (*extensions && strcasecmp(path_extension(name), *extensions) != 0)
        extensions++;
    return *extensions != NULL;
}

int path_stem_length(const char *path) {
    return (int)(path_extension(path) - path);
}

int64_t number_of_file(const char *name) {
    const int length = path_stem_length(name);
    const bool is_number = length > 0 && length <= 18 && (int)strspn(name, "0123456789") == length;
    return is_number ? strtoll(name, NULL, 10) : -1;
}

char *path_tidy(const char *path) {
    char *tidy = allocate(strlen(path) + 1, 1);
    char *end = tidy;
    bool slash_due = strspn(path, "/\\") > 0;
    while (*path) {
        size_t length = strcspn(path, "/\\");
        if (length > 1 || (length == 1 && path[0] != '.')) {
            if (slash_due)
                *end++ = '/';
            end = mempcpy(end, path, length);
            slash_due = true;
        }
        path += length + (path[length] != '\0');
    }
    return tidy;
}

char *shell_word(const char *text) {
    if (fnmatch("+([a-zA-Z0-9_./-])", text, FNM_EXTMATCH) == 0)
        return copy_text(text);
    char *word = allocate(4 * strlen(text) + 3, 1), *end = stpcpy(word, "'");
    for (; *text; text++)
        end = stpcpy(end, *text == '\'' ? "'\\''" : (char[]){*text, '\0'});
    *end = '\'';
    return word;
}
