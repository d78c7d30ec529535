#include "input.h"

#include "cli.h"
#include "interrupt.h"
#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>

FILE *input_open(const char *path) {
    const int fd = open(path, O_RDONLY | O_NONBLOCK);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "rb");
    if (!file)
        input_stop_if_exhausted(path);
    return file;
}

const char *input_remedy(void) {
    return errno == EIO || errno == ESTALE ? "check the disk" : "make it readable";
}

void input_stop_if_exhausted(const char *path) {
    if (errno == ENOMEM && strcasecmp(path_extension(path), ".json") == 0)
        cli_fail("%s: out of memory while reading it, as JSON takes about 8 times its size; free "
                 "some, or split the file and name each part",
                 path);
    else if (errno == ENOMEM)
        cli_fail("%s: out of memory while reading it; free some%s", path, cli_fewer_threads());
    else if (errno == EMFILE || errno == ENFILE)
        cli_fail("%s: too many files are open; raise `ulimit -n`%s", path, cli_fewer_threads());
    else
        return;
    interrupt_exit();
}
