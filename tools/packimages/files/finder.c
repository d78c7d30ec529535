#include "finder.h"

#include "alloc.h"
#include "compare.h"
#include "input.h"
#include "interrupt.h"
#include "paths.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Going on with what could be read would leave out images or masks without a word. */
static void stop_for_error(const char *path) {
    input_stop_if_exhausted(path);
    cli_fail("cannot read %s: %s; %s", path, strerror(errno), input_remedy());
    interrupt_exit();
}

/* Whether errno says that nothing has the name, or that nothing could. */
static bool is_absent(void) {
    return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG || errno == ELOOP ||
           errno == EINVAL;
}

/* A search may pass through folders that can be entered but not listed, as homes often are. */
static bool is_absent_or_private(void) {
    return is_absent() || errno == EACCES;
}

static const struct dirent *next_entry(DIR *directory, const char *folder) {
    errno = 0;
    const struct dirent *entry = readdir(directory);
    if (!entry && errno)
        stop_for_error(folder);
    return entry;
}

static listing read_listing(const char *folder, bool (*counts_as_empty)(void)) {
    listing entries = {0};
    DIR *directory = opendir(folder);
    if (!directory) {
        if (!counts_as_empty())
            stop_for_error(folder);
        return entries;
    }
    for (const struct dirent *entry; (entry = next_entry(directory, folder));) {
        if (entry->d_name[0] == '.')
            continue;
        entries.names = grow(entries.names, entries.count, sizeof(char *));
        entries.names[entries.count++] = copy_text(entry->d_name);
    }
    closedir(directory);
    if (entries.count)
        qsort(entries.names, entries.count, sizeof(char *), compare_names_in_any_case);
    return entries;
}

listing list_folder(const char *folder) {
    return read_listing(folder, is_absent);
}

void listing_free(listing *entries) {
    for (size_t i = 0; i < entries->count; i++)
        free(entries->names[i]);
    free(entries->names);
}

listing list_files(const char *folder, const char *const *extensions) {
    listing entries = list_folder(folder);
    size_t kept = 0;
    for (size_t i = 0; i < entries.count; i++) {
        char *path = path_join(folder, entries.names[i]);
        /* A broken link stays, to be reported and to hold its place in the order. */
        if (has_extension(path, extensions) && !is_folder(path))
            entries.names[kept++] = entries.names[i];
        else
            free(entries.names[i]);
        free(path);
    }
    entries.count = kept;
    if (kept)
        qsort(entries.names, kept, sizeof(char *), compare_names);
    return entries;
}

typedef struct known_folder {
    char *path;
    listing entries;
} known_folder;

static int compare_folders(const void *a, const void *b) {
    return strcmp(((const known_folder *)a)->path, ((const known_folder *)b)->path);
}

static void free_folder(void *pointer) {
    known_folder *folder = pointer;
    listing_free(&folder->entries);
    free(folder->path);
    free(folder);
}

static const listing *remembered_listing(file_finder *finder, char *path) {
    known_folder **found = tfind(&(known_folder){.path = path}, &finder->folders, compare_folders);
    if (found)
        return &(*found)->entries;
    known_folder *folder = allocate(1, sizeof *folder);
    *folder = (known_folder){copy_text(path), read_listing(path, is_absent_or_private)};
    require_memory(tsearch(folder, &finder->folders, compare_folders));
    return &folder->entries;
}

/* The entry that is `name`, or else the only one that differs from it in case. */
static const char *find_spelling(const listing *entries, const char *name) {
    char **first = entries->names;
    char **match =
        first ? bsearch(&name, first, entries->count, sizeof *first, compare_names_in_any_case)
              : NULL;
    if (!match)
        return NULL;
    while (match > first && strcasecmp(match[-1], name) == 0)
        match--;
    size_t count = 0;
    for (; match + count < first + entries->count && strcasecmp(match[count], name) == 0; count++)
        if (strcmp(match[count], name) == 0)
            return match[count];
    return count == 1 ? *match : NULL;
}

/* Corrects the case of the last component of `path`, in place. False if nothing matches. */
static bool respell_last(file_finder *finder, char *path) {
    char *name = path + (path_name(path) - path);
    char *folder = path_folder(path);
    const listing *entries = remembered_listing(finder, folder);
    free(folder);
    const char *match = find_spelling(entries, name);
    if (match)
        memcpy(name, match, strlen(match) + 1);
    /* Listings lack dot files and "..", and the entries of folders that cannot be read. */
    return match || ((*name == '.' || entries->count == 0) && access(path, F_OK) == 0);
}

/* The same for every component from `start` on. */
static bool respell(file_finder *finder, char *path, char *start) {
    for (char *slash = strchr(start + (*start == '/'), '/'); slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool found = respell_last(finder, path);
        *slash = '/';
        if (!found)
            return false;
    }
    return respell_last(finder, path);
}

static bool is_there(const char *path, bool (*is_wanted)(const char *)) {
    errno = 0;
    const bool found = is_wanted(path);
    if (!found && errno && !is_absent_or_private())
        stop_for_error(path);
    return found;
}

static char *find_entry(file_finder *finder, const char *folder, const char *name,
                        bool (*is_wanted)(const char *)) {
    char *path = path_join(folder, name);
    if (is_there(path, is_wanted) ||
        (respell(finder, path, path + strlen(path) - strlen(name)) && is_there(path, is_wanted)))
        return path;
    free(path);
    return NULL;
}

char *finder_find(file_finder *finder, const char *folder, const char *name) {
    return find_entry(finder, folder, name, is_file);
}

void finder_free(file_finder *finder) {
    tdestroy(finder->folders, free_folder);
    finder->folders = NULL;
}

static char *find_once(const char *folder, const char *name, bool (*is_wanted)(const char *)) {
    file_finder finder = {0};
    char *path = find_entry(&finder, folder, name, is_wanted);
    finder_free(&finder);
    return path;
}

char *find_file(const char *folder, const char *name) {
    return find_once(folder, name, is_file);
}

char *find_folder(const char *folder, const char *name) {
    return find_once(folder, name, is_folder);
}

static bool was_found(char *path) {
    bool found = path != NULL;
    free(path);
    return found;
}

bool has_file(const char *folder, const char *name) {
    return was_found(find_file(folder, name));
}

bool has_folder(const char *folder, const char *name) {
    return was_found(find_folder(folder, name));
}
