#include "input.h"

#include "cli.h"
#include "interrupt.h"

#include <errno.h>
#include <fcntl.h>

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
    if (errno == ENOMEM)
        cli_fail("%s: out of memory while reading it; free some, or try fewer --threads", path);
    else if (errno == EMFILE || errno == ENFILE)
        cli_fail("%s: too many files are open; raise `ulimit -n`, or try fewer --threads", path);
    else
        return;
    interrupt_exit();
}
