#include "store/partial.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "format/format.h"

#define WRITEBACK_BYTES ((uint64_t)8 << 20)

static rf_status read_magic(const char *path, char magic[RF_MAGIC_BYTES]) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return RF_FAIL(RF_ERROR_IO, "%s: cannot see whether it is a store: %s; %s", path,
                       rf_errno_text(errno), rf_errno_remedy(errno, "check its permissions"));
    const rf_status status = rf_file_read(fd, path, magic, RF_MAGIC_BYTES, 0);
    (void)close(fd);
    return status;
}

/* Only a store or an empty file may be replaced, so that a mistyped path destroys nothing. */
static rf_status check_replaceable(const char *path) {
    struct stat existing;
    if (stat(path, &existing) != 0 || (S_ISREG(existing.st_mode) && existing.st_size == 0))
        return RF_OK;
    char magic[RF_MAGIC_BYTES] = {0};
    if (S_ISREG(existing.st_mode) && existing.st_size >= RF_MAGIC_BYTES)
        RF_TRY(read_magic(path, magic));
    if (memcmp(magic, RF_MAGIC, sizeof magic) != 0)
        return RF_FAIL(RF_ERROR_NOT_A_STORE,
                       "%s: exists and is %s, not a store; choose another name or remove it", path,
                       S_ISDIR(existing.st_mode) ? "a folder" : "some other file");
    return RF_OK;
}

static rf_status failed_to(const char *action, const char *path) {
    return RF_FAIL(
        RF_ERROR_IO, "%s: cannot %s: %s; %s", path, action, rf_errno_text(errno),
        rf_errno_remedy(errno, "check that the folder exists, is writable and has room"));
}

/* Makes the path absolute, since the working folder may change before the rename. It also follows a
 * link, so that the link leads to the new store. */
static rf_status resolve(const char *path, char **resolved) {
    char known[PATH_MAX] = "";
    struct stat link;
    const char *rest = path;
    if (lstat(path, &link) == 0) {
        if (!realpath(path, known))
            return RF_FAIL(RF_ERROR_IO, "%s: cannot follow the link: %s; name the file itself",
                           path, rf_errno_text(errno));
        rest = "";
    } else if (*path != '/' && !getcwd(known, sizeof known)) {
        return failed_to("create it", path);
    }
    char *joined;
    if (asprintf(&joined, "%s%s%s", known, *known && *rest ? "/" : "", rest) < 0)
        return RF_OUT_OF_MEMORY("a file name");
    *resolved = joined;
    return RF_OK;
}

rf_status rf_partial_open(rf_partial *file, const char *final_path) {
    *file = (rf_partial){.fd = -1};
    if (!*final_path)
        return RF_FAIL(RF_ERROR_ARGUMENT, "the store's path is empty; give a file name");
    RF_TRY(check_replaceable(final_path));
    RF_TRY(resolve(final_path, &file->final_path));
    char *path;
    if (asprintf(&path, "%s.partial", file->final_path) < 0)
        return RF_OUT_OF_MEMORY("a file name");
    file->path = path;

    file->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file->fd < 0)
        return failed_to("create it", path);
    /* Only EWOULDBLOCK counts, since some network file systems have no locks. The path is checked
     * since a writer that held the lock until just now may have renamed the file to a store. */
    if ((flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        !rf_file_is_at(file->fd, path))
        return RF_FAIL(RF_ERROR_IO,
                       "%s: another writer is at work on it; wait for it or choose another name",
                       final_path);
    file->owned = true;
    return RF_OK;
}

rf_status rf_partial_empty(rf_partial *file) {
    return ftruncate(file->fd, 0) == 0 ? RF_OK : failed_to("empty it", file->path);
}

rf_status rf_partial_append(rf_partial *file, const void *data, size_t bytes) {
    RF_TRY(rf_file_write(file->fd, file->path, data, bytes, file->length));
    file->length += bytes;
    /* Starts write-back early, so that the disk does not sit idle until the final sync. */
    const uint64_t end = file->length / WRITEBACK_BYTES * WRITEBACK_BYTES,
                   start = (file->length - bytes) / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (end > start)
        (void)sync_file_range(file->fd, (off_t)start, (off_t)(end - start), SYNC_FILE_RANGE_WRITE);
    return RF_OK;
}

/* The store is whole under one name or the other, so a folder that cannot be synced is no fault. */
static void sync_folder_of(const char *path) {
    char *copy = strdup(path);
    const int fd = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        (void)fsync(fd);
        (void)close(fd);
    }
    free(copy);
}

/* SMB and the shared folders of virtual machines do not replace a file that is open. */
static rf_status failed_to_rename(const rf_partial *file) {
    if (errno != EACCES && errno != EBUSY && errno != ETXTBSY)
        return failed_to("give the store this name", file->final_path);
    return RF_FAIL(RF_ERROR_IO,
                   "%s: cannot replace it: %s; stop the programs that have it open, on any "
                   "machine, and check that the folder is writable",
                   file->final_path, rf_errno_text(errno));
}

rf_status rf_partial_commit(rf_partial *file) {
    /* A write that failed may have left bytes past the end. */
    if (ftruncate(file->fd, (off_t)file->length) != 0)
        return failed_to("write it to disk", file->path);
    /* The system reports lost writes only once, so a second try would seem to succeed. */
    if (file->lost_writes || fsync(file->fd) != 0) {
        errno = file->lost_writes ? EIO : errno;
        file->lost_writes = true;
        return failed_to("write it to disk", file->path);
    }
    if (rename(file->path, file->final_path) != 0)
        return failed_to_rename(file);
    file->owned = false;
    sync_folder_of(file->final_path);
    return RF_OK;
}

void rf_partial_close(rf_partial *file, bool keep) {
    if (file->owned && !keep)
        (void)unlink(file->path);
    if (file->fd >= 0)
        (void)close(file->fd);
    free(file->path);
    free(file->final_path);
}
