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
listing list_if_readable(const char *folder);
void listing_add(listing *entries, char *name); /* takes `name` */
void listing_free(listing *entries);

/* The files that have one of the extensions, sorted byte by byte, as Python sorts them. */
listing list_files(const char *folder, const char *const *extensions);

/* The readable folders up to `depth` levels under `folder`, as paths from it, nearest first. A
 * search of a vast tree stops after some thousands. */
listing list_subfolders(const char *folder, int depth);

/* The same text for all spellings of a name that differ only in letter case, or in how accents are
 * composed: macOS decomposes them in the names of files, and pose files seldom do. */
char *fold_name(const char *name);

/* Remembers listings, so that a folder is read once however many names are misspelled. */
typedef struct file_finder {
    void *folders;
} file_finder;

/* The path_join of `folder` and `name`, with the name spelled as on disk, or NULL if there is no
 * such file. Where no entry matches exactly, a single one with the same fold_name does. */
char *finder_find(file_finder *finder, const char *folder, const char *name);
char *finder_find_folder(file_finder *finder, const char *folder, const char *name);

/* False if no file's name can start with `prefix`, which may have folders. Once a folder is listed
 * this asks nothing of the disk, so it rules out many names quickly. */
bool finder_may_have(file_finder *finder, const char *folder, const char *prefix);
void finder_free(file_finder *finder);

/* The same for a single search. */
char *find_file(const char *folder, const char *name);
char *find_folder(const char *folder, const char *name);
bool has_file(const char *folder, const char *name);
bool has_folder(const char *folder, const char *name);

#endif
