/* Folders, and files that appear whole or not at all. Failures are printed, as by cli_fail. */
#ifndef RAYFEED_CLI_FILES_H
#define RAYFEED_CLI_FILES_H

#include <limits.h>
#include <stdio.h>

/* Writes "folder/name" to `path`. */
int cli_join_path(char path[PATH_MAX], const char *folder, const char *name);

/* Creates the missing folders that lead to a file. */
int cli_make_parents(const char *path);

/* Prints the cause that errno holds, and a remedy. */
int cli_fail_to_write(const char *path);

typedef enum cli_if_exists { CLI_REFUSE_EXISTING, CLI_REPLACE_EXISTING } cli_if_exists;

/* Need not check its calls to stdio. `path` is for a message of its own. */
typedef int cli_file_writer(FILE *file, const char *path, const void *content);

/* Writes a file under its final name, and creates the folders that it needs. After a failure no
 * half-written file is left. Any thread may call it. */
int cli_write_file(const char *path, cli_if_exists if_exists, cli_file_writer *writer,
                   const void *content);

/* CLI_OK, or a usage error if both paths lead to one file. */
int cli_check_not_the_store(const char *output_path, const char *store_path);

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
