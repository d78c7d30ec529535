/* Paths, and what is at them. Returned strings are the caller's to free. */
#ifndef RAYFEED_CLI_PATHS_H
#define RAYFEED_CLI_PATHS_H

#include <stdbool.h>
#include <stdint.h>

bool is_file(const char *path);
bool is_folder(const char *path);

/* 0 for a file that is not there. */
uint64_t file_bytes(const char *path);

/* Either path may be NULL. */
bool same_file(const char *a, const char *b);

/* Whether `path` is `folder` or is somewhere in it, once links are followed. */
bool lies_within(const char *path, const char *folder);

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

/* For a path in a command that a message advises. It is quoted, where it must be, so that a shell
 * takes it as one word and expands nothing. */
char *shell_word(const char *text);

#endif
