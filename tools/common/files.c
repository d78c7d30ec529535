#include "files.h"

#include "cli.h"
#include "interrupt.h"
#include "paths.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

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
            return cli_fail("%s: cannot create the folder: %s; name another place", folder,
                            strerror(errno));
    }
    return CLI_OK;
}

int cli_fail_to_write(const char *path) {
    const char *remedy = errno == ENOENT                      ? "make its folder first"
                         : errno == EMFILE || errno == ENFILE ? "raise `ulimit -n`"
                         : errno == ENOSPC || errno == EDQUOT ? "make room"
                                                              : "name another place";
    return cli_fail("%s: cannot write: %s; %s", path, strerror(errno), remedy);
}

int cli_write_file(const char *path, cli_if_exists if_exists, cli_file_writer *writer,
                   const void *content) {
    if (cli_make_parents(path))
        return CLI_FAILED;
    FILE *file = fopen(path, if_exists == CLI_REPLACE_EXISTING ? "wb" : "wbx");
    if (!file)
        return cli_fail_to_write(path);
    int status = writer(file, path, content);
    if (status == CLI_OK && ferror(file))
        status = cli_fail_to_write(path);
    if (fclose(file) != 0 && status == CLI_OK)
        status = cli_fail_to_write(path);
    if (status != CLI_OK)
        remove(path);
    return status;
}

int cli_check_not_the_store(const char *output_path, const char *store_path) {
    if (same_file(output_path, store_path))
        return cli_usage_error("%s is the store itself; give -o another name", output_path);
    return CLI_OK;
}

int cli_output_open(cli_output *output, const char *path) {
    *output = (cli_output){.name = path};
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        output->file = fopen(path, "wb");
        return output->file ? CLI_OK : cli_fail_to_write(output->name);
    }
    if (!realpath(path, output->final))
        snprintf(output->final, PATH_MAX, "%s", path);
    /* A killed run leaves its file, and in containers the next has the same process id. mkstemp
     * would not give the permissions of the umask. */
    unsigned tag;
    if (getentropy(&tag, sizeof tag) != 0)
        return cli_fail("%s: cannot choose a temporary name: %s; allow the getrandom system call",
                        path, strerror(errno));
    if (snprintf(output->partial, PATH_MAX, "%s.%08x.partial", output->final, tag) >= PATH_MAX)
        return cli_fail("%s: the path is too long; choose a shorter one", path);
    interrupt_removes(output->partial);
    output->file = fopen(output->partial, "wbx");
    if (!output->file) {
        interrupt_removes(NULL);
        return cli_fail_to_write(output->name);
    }
    return CLI_OK;
}

int cli_output_write(cli_output *output, const void *data, size_t bytes) {
    return fwrite(data, 1, bytes, output->file) == bytes ? CLI_OK : cli_fail_to_write(output->name);
}

int cli_output_close(cli_output *output, int status) {
    if (!output->file)
        return status;
    bool is_temporary = output->partial[0];
    if (status == CLI_OK && (fflush(output->file) != 0 || ferror(output->file) ||
                             (is_temporary && fsync(fileno(output->file)) != 0)))
        status = cli_fail_to_write(output->name);
    if (fclose(output->file) != 0 && status == CLI_OK)
        status = cli_fail_to_write(output->name);
    if (is_temporary && status == CLI_OK && rename(output->partial, output->final) != 0)
        status = cli_fail_to_write(output->name);
    if (is_temporary && status != CLI_OK)
        unlink(output->partial);
    interrupt_removes(NULL);
    output->file = NULL;
    return status;
}
