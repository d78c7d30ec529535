#include "finder.h"

#include "alloc.h"
#include "compare.h"
#include "input.h"
#include "interrupt.h"
#include "paths.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <utf8proc.h>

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

void listing_add(listing *entries, char *name) {
    entries->names = grow(entries->names, entries->count, sizeof name);
    entries->names[entries->count++] = name;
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
        listing_add(&entries, copy_text(entry->d_name));
    }
    closedir(directory);
    if (entries.count)
        qsort(entries.names, entries.count, sizeof(char *), compare_names_in_any_case);
    return entries;
}

listing list_folder(const char *folder) {
    return read_listing(folder, is_absent);
}

listing list_if_readable(const char *folder) {
    return read_listing(folder, is_absent_or_private);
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

/* Asking for the kind of each of a capture's images would be slow. A zip from macOS repeats all its
 * folders in __MACOSX, with nothing of use in them. */
static bool is_worth_entering(const char *path) {
    return !has_extension(path, (const char *[]){".jpg", ".jpeg", ".png", NULL}) &&
           strcmp(path_name(path), "__MACOSX") != 0;
}

static void add_subfolders(listing *found, const char *top, const char *parent) {
    char *folder = path_join(top, parent);
    listing entries = list_if_readable(folder);
    for (size_t i = 0; i < entries.count; i++) {
        char *path = path_join(folder, entries.names[i]);
        if (is_worth_entering(path) && is_folder(path) && access(path, R_OK | X_OK) == 0)
            listing_add(found, path_join(parent, entries.names[i]));
        free(path);
    }
    listing_free(&entries);
    free(folder);
}

listing list_subfolders(const char *folder, int depth) {
    enum { ENOUGH_FOLDERS = 5000 };
    listing found = {0};
    add_subfolders(&found, folder, ".");
    for (size_t next = 0; --depth > 0;)
        for (const size_t end = found.count; next < end && found.count < ENOUGH_FOLDERS; next++)
            add_subfolders(&found, folder, found.names[next]);
    return found;
}

/* ---- Names in another spelling -------------------------------------------------------------- */

char *fold_name(const char *name) {
    utf8proc_uint8_t *folded = NULL;
    const utf8proc_ssize_t length =
        utf8proc_map((const utf8proc_uint8_t *)name, 0, &folded,
                     UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
    require_memory(length != UTF8PROC_ERROR_NOMEM);
    return length < 0 ? copy_text(name) : (char *)folded; /* a file's name need not be UTF-8 */
}

typedef struct spelling {
    char *folded; /* first, for compare_names_in_any_case */
    const char *name;
} spelling;

typedef struct known_folder {
    char *path; /* first, for compare_names */
    listing entries;
    spelling *spellings; /* of the entries, sorted */
    bool is_private;     /* it can be entered, but not listed */
} known_folder;

static void free_folder(void *pointer) {
    known_folder *folder = pointer;
    for (size_t i = 0; i < folder->entries.count; i++)
        free(folder->spellings[i].folded);
    free(folder->spellings);
    listing_free(&folder->entries);
    free(folder->path);
    free(folder);
}

static const known_folder *remember_folder(file_finder *finder, const char *path) {
    known_folder **found = tfind(&path, &finder->folders, compare_names);
    if (found)
        return *found;
    const listing entries = list_if_readable(*path ? path : ".");
    const bool is_private = entries.count == 0 && errno == EACCES;
    spelling *spellings = allocate(entries.count, sizeof *spellings);
    for (size_t i = 0; i < entries.count; i++)
        spellings[i] = (spelling){fold_name(entries.names[i]), entries.names[i]};
    qsort(spellings, entries.count, sizeof *spellings, compare_names_in_any_case);
    known_folder *folder = allocate(1, sizeof *folder);
    *folder = (known_folder){copy_text(path), entries, spellings, is_private};
    require_memory(tsearch(folder, &finder->folders, compare_names));
    return folder;
}

/* The place of the first spelling that does not sort before `folded`. */
static size_t first_spelling(const known_folder *folder, const char *folded) {
    size_t low = 0;
    for (size_t high = folder->entries.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcasecmp(folder->spellings[middle].folded, folded) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Listings lack dot files and "..", and the entries of folders that cannot be read. */
static bool may_be_unlisted(const known_folder *folder, const char *name) {
    return *name == '.' || folder->is_private;
}

/* The entry that is `name`, or else the only one that is another spelling of it. */
static const char *find_spelling(const known_folder *folder, const char *name) {
    char *folded = fold_name(name);
    const char *match = NULL;
    size_t count = 0;
    bool is_exact = may_be_unlisted(folder, name);
    for (size_t i = first_spelling(folder, folded);
         i < folder->entries.count && strcasecmp(folder->spellings[i].folded, folded) == 0; i++) {
        match = folder->spellings[i].name;
        is_exact |= strcmp(match, name) == 0;
        count++;
    }
    free(folded);
    return is_exact ? name : count == 1 ? match : NULL;
}

/* The path_join of `folder` and the first `length` bytes of `name`, with each of their components
 * spelled as on disk. NULL if one is not there. */
static char *respell(file_finder *finder, const char *folder, const char *name, size_t length) {
    char *path = copy_text(*name == '/' ? "/" : folder);
    char *components = format_text("%.*s", (int)length, name), *rest = NULL;
    for (const char *next = strtok_r(components, "/", &rest); next && path;
         next = strtok_r(NULL, "/", &rest)) {
        const char *match = find_spelling(remember_folder(finder, path), next);
        char *longer = match ? path_join(path, match) : NULL;
        free(path);
        path = longer;
    }
    free(components);
    return path;
}

bool finder_may_have(file_finder *finder, const char *folder, const char *prefix) {
    const char *start = path_name(prefix);
    char *path = respell(finder, folder, prefix, (size_t)(start - prefix));
    if (!path)
        return false;
    const known_folder *known = remember_folder(finder, path);
    char *folded = fold_name(start);
    const size_t first = first_spelling(known, folded);
    const bool found = first < known->entries.count &&
                       strncasecmp(known->spellings[first].folded, folded, strlen(folded)) == 0;
    free(folded);
    free(path);
    return found || may_be_unlisted(known, start);
}

/* ---- Finding -------------------------------------------------------------------------------- */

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
    if (is_there(path, is_wanted))
        return path;
    free(path);
    /* No file has so long a name, and each of its folders would be remembered. */
    path = strlen(name) < PATH_MAX ? respell(finder, folder, name, strlen(name)) : NULL;
    if (path && is_there(path, is_wanted))
        return path;
    free(path);
    return NULL;
}

char *finder_find(file_finder *finder, const char *folder, const char *name) {
    return find_entry(finder, folder, name, is_file);
}

char *finder_find_folder(file_finder *finder, const char *folder, const char *name) {
    return find_entry(finder, folder, name, is_folder);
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
