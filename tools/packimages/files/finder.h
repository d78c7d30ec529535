/* Lists folders, and finds the files that a dataset names. The caller frees returned paths.
 * A folder that does not exist is empty. An error that could hide a file ends the program. */
#ifndef PACKIMAGES_FINDER_H
#define PACKIMAGES_FINDER_H

#include <stdbool.h>
#include <stddef.h>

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
