#include "files.h"

#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *_Atomic unfinished_path;

int cli_join_path(char path[PATH_MAX], const char *folder, const char *name) {
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return cli_fail("%s/%s: the path is too long; choose a shorter one", folder, name);
    return CLI_OK;
}

int cli_make_parents(const char *path) {
    char folder[PATH_MAX];
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return cli_fail("%s: cannot create the folder: %s", folder, strerror(errno));
    }
    return CLI_OK;
}

static int fail_to_write(const char *path) {
    return cli_fail("%s: cannot write: %s", path, strerror(errno));
}

int cli_write_file(const char *path, cli_if_exists if_exists, cli_file_writer *writer,
                   const void *content) {
    if (cli_make_parents(path))
        return CLI_FAILED;
    FILE *file = fopen(path, if_exists == CLI_REPLACE_EXISTING ? "wb" : "wbx");
    if (!file)
        return fail_to_write(path);
    int status = writer(file, path, content);
    if (status == CLI_OK && ferror(file))
        status = fail_to_write(path);
    if (fclose(file) != 0 && status == CLI_OK)
        status = fail_to_write(path);
    if (status != CLI_OK)
        remove(path);
    return status;
}

int cli_check_not_the_store(const char *output_path, const char *store_path) {
    struct stat output;
    struct stat store;
    if (stat(output_path, &output) == 0 && stat(store_path, &store) == 0 &&
        output.st_dev == store.st_dev && output.st_ino == store.st_ino)
        return cli_usage_error("%s is the store itself; give -o another name", output_path);
    return CLI_OK;
}

static void remove_unfinished_and_die(int signal_number) {
    const char *path = unfinished_path;
    if (path)
        unlink(path);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void remove_on_signal(const char *path) {
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGTERM};
    unfinished_path = path;
    for (size_t i = 0; i < CLI_COUNT(SIGNALS); i++) {
        /* A signal that the caller ignores, as nohup does, stays ignored. */
        if (signal(SIGNALS[i], remove_unfinished_and_die) == SIG_IGN)
            signal(SIGNALS[i], SIG_IGN);
    }
    signal(SIGXFSZ, SIG_IGN); /* past `ulimit -f`, a write then fails as on a full disk */
}

int cli_output_open(cli_output *output, const char *path) {
    *output = (cli_output){.name = path};
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        output->file = fopen(path, "wb");
        return output->file ? CLI_OK : fail_to_write(output->name);
    }
    if (!realpath(path, output->final))
        snprintf(output->final, PATH_MAX, "%s", path);
    if (snprintf(output->partial, PATH_MAX, "%s.%d.partial", output->final, getpid()) >= PATH_MAX)
        return cli_fail("%s: the path is too long; choose a shorter one", path);
    remove_on_signal(output->partial);
    output->file = fopen(output->partial, "wbx");
    if (!output->file) {
        unfinished_path = NULL;
        return fail_to_write(output->name);
    }
    return CLI_OK;
}

int cli_output_write(cli_output *output, const void *data, size_t bytes) {
    return fwrite(data, 1, bytes, output->file) == bytes ? CLI_OK : fail_to_write(output->name);
}

int cli_output_close(cli_output *output, int status) {
    if (!output->file)
        return status;
    bool is_temporary = output->partial[0];
    if (status == CLI_OK && (fflush(output->file) != 0 || ferror(output->file) ||
                             (is_temporary && fsync(fileno(output->file)) != 0)))
        status = fail_to_write(output->name);
    if (fclose(output->file) != 0 && status == CLI_OK)
        status = fail_to_write(output->name);
    if (is_temporary && status == CLI_OK && rename(output->partial, output->final) != 0)
        status = fail_to_write(output->name);
    if (is_temporary && status != CLI_OK)
        unlink(output->partial);
    unfinished_path = NULL;
    output->file = NULL;
    return status;
}
