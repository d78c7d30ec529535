/* Folders, and files that appear whole or not at all. Failures are printed, as by cli_fail. */
#ifndef RAYFEED_CLI_FILES_H
#define RAYFEED_CLI_FILES_H

#include <limits.h>
#include <stdio.h>

/* Writes "folder/name" to `path`. */
int cli_join_path(char path[PATH_MAX], const char *folder, const char *name);

/* Creates the missing folders that lead to a file. */
int cli_make_parents(const char *path);

typedef struct cli_output {
    FILE *file;
    const char *name;       /* as the user gave it */
    char final[PATH_MAX];   /* with links resolved */
    char partial[PATH_MAX]; /* empty for a pipe or a device, which is written directly */
} cli_output;

/* Opens a file under a temporary name, which Ctrl-C or a termination signal removes.
 * A program has one output open at a time. `path` must outlive it. */
int cli_output_open(cli_output *output, const char *path);

int cli_output_write(cli_output *output, const void *data, size_t bytes);

/* Gives the file its name if `status` is CLI_OK, and removes it otherwise. Returns the status that
 * results. Accepts a zeroed output, and one that failed to open. */
int cli_output_close(cli_output *output, int status);

#endif
