/* Paths, and finding the files that a dataset names. Returned strings are the caller's to free. */
#ifndef PACKIMAGES_PATHS_H
#define PACKIMAGES_PATHS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool is_file(const char *path);
bool is_folder(const char *path);

/* 0 for a file that is not there. */
uint64_t file_bytes(const char *path);

/* Either path may be NULL. */
bool same_file(const char *a, const char *b);

/* An absolute `name` stands alone. */
char *path_join(const char *folder, const char *name);
char *path_folder(const char *path);

/* `path` if it is a folder, and otherwise the folder that it is in. */
char *path_nearest_folder(const char *path);

/* These two point into `path`. The extension has its dot, and is "" if there is none. */
const char *path_name(const char *path);
const char *path_extension(const char *path);

/* Whether `name` ends in one of the extensions (".png"; the list ends with NULL), in any case. */
bool has_extension(const char *name, const char *const *extensions);

/* The length of `path` without its extension. */
int path_stem_length(const char *path);

/* The number that a file is named by, as 7 for 007.png, or -1. */
int64_t number_of_file(const char *name);

/* Turns backslashes into slashes, and drops "." and empty components. */
char *path_tidy(const char *path);

/* A folder's entries, sorted without regard to case. Dot files are left out. */
typedef struct listing {
    char **names;
    size_t count;
} listing;

listing list_folder(const char *folder);
void listing_free(listing *entries);

/* The files that have one of the extensions, sorted byte by byte, as Python sorts them. */
listing list_files(const char *folder, const char *const *extensions);

/* Remembers listings, so that a folder is read once however many names are misspelled. */
typedef struct file_finder {
    void *folders;
} file_finder;

/* The path_join of `folder` and `name`, with the name spelled as on disk, or NULL if there is no
 * such file. Where no entry matches exactly, a single one that differs in letter case does, as on
 * Windows and macOS. */
char *finder_find(file_finder *finder, const char *folder, const char *name);
void finder_free(file_finder *finder);

/* The same for a single search. */
char *find_file(const char *folder, const char *name);
char *find_folder(const char *folder, const char *name);
bool has_file(const char *folder, const char *name);
bool has_folder(const char *folder, const char *name);

#endif
