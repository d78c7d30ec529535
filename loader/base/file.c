#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

rf_status rf_file_read_failed(const char *path, uint64_t offset, int number) {
    if (number == 0)
        return RF_FAIL(RF_ERROR_DAMAGED,
                       "%s: truncated before byte %" PRIu64 "; copy or pack it again", path,
                       offset);
    return RF_FAIL(RF_ERROR_IO, "%s: cannot read at byte %" PRIu64 ": %s; %s", path, offset,
                   rf_errno_text(number), rf_errno_remedy(number, "check the disk"));
}

rf_status rf_file_read(int fd, const char *path, void *data, size_t bytes, uint64_t offset) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = pread(fd, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return rf_file_read_failed(path, offset + done, got == 0 ? 0 : errno);
    }
    return RF_OK;
}

rf_status rf_file_write(int fd, const char *path, const void *data, size_t bytes, uint64_t offset) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t put =
            pwrite(fd, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (put > 0)
            done += (size_t)put;
        else if (put == 0 || errno != EINTR)
            return RF_FAIL(RF_ERROR_IO, "%s: cannot write: %s; make room or choose another disk",
                           path, rf_errno_text(put == 0 ? ENOSPC : errno));
    }
    return RF_OK;
}

bool rf_file_is_at(int fd, const char *path) {
    struct stat open_file, named_file;
    return fstat(fd, &open_file) == 0 && stat(path, &named_file) == 0 &&
           open_file.st_dev == named_file.st_dev && open_file.st_ino == named_file.st_ino;
}
