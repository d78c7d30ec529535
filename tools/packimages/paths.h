/* Paths, and finding the files that a dataset names. Returned strings are the caller's to free. */
#ifndef PACKIMAGES_PATHS_H
#define PACKIMAGES_PATHS_H

#include <stdbool.h>
#include <stddef.h>

bool is_file(const char *path);
bool is_folder(const char *path);

/* An absolute `name` stands alone. */
char *path_join(const char *folder, const char *name);
char *path_folder(const char *path);

/* `path` if it is a folder, and otherwise the folder that it is in. */
char *path_nearest_folder(const char *path);

/* These two point into `path`. The extension has its dot, and is "" if there is none. */
const char *path_name(const char *path);
const char *path_extension(const char *path);

/* Turns backslashes into slashes, and drops "." and empty components. */
char *path_tidy(const char *path);

/* A folder's entries, sorted without regard to case. Dot files are left out. */
typedef struct listing {
    char **names;
    size_t count;
} listing;

listing list_folder(const char *folder);
void listing_free(listing *entries);

/* The files that end in one of the extensions (".png"; the list ends with NULL), in any case.
 * They are sorted byte by byte, as Python sorts them. */
listing list_files(const char *folder, const char *const *extensions);

/* Remembers listings, so that a folder is read once however many names are misspelled. */
typedef struct file_finder {
    void *folders;
} file_finder;

/* Returns `name` as it is spelled on disk, or NULL if `folder` has no such file. Where no entry
 * matches exactly, a single one that differs in letter case does, as on Windows and macOS. */
char *finder_find(file_finder *finder, const char *folder, const char *name);
void finder_free(file_finder *finder);

/* The same for a single search, returning the whole path. */
char *find_file(const char *folder, const char *name);
char *find_folder(const char *folder, const char *name);
bool has_file(const char *folder, const char *name);
bool has_folder(const char *folder, const char *name);

#endif
