/* Preloaded, this spoils the file or folder $BAD_PATH in the way that $BAD_KIND names:
 *
 *   read      reads that include byte $BAD_NUMBER fail with EIO
 *   reread    the same, but for the first of them
 *   shrink    it is cut to $BAD_NUMBER bytes once fstat has given its size
 *   readdir   its listing fails with EIO after $BAD_NUMBER entries that are not dot files
 *   opendir   that call fails with errno $BAD_NUMBER
 *   stat      likewise
 *   stale     every read of it fails with ESTALE, as on NFS once another machine has replaced it
 *   smb       nothing can be renamed onto it while this process has it open, or ever if
 *             $BAD_NUMBER is 1
 *   full      its disk has $BAD_NUMBER bytes free */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define STAND_IN(type, name, parameters)                                                           \
    type bad_##name parameters __asm__(#name);                                                     \
    type bad_##name parameters
#define REAL(name) ((__typeof__(&bad_##name))dlsym(RTLD_NEXT, #name))

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static long bad_number(void) {
    return strtol(setting("BAD_NUMBER"), NULL, 10);
}

/* An empty `path` stands for `fd` itself. */
static bool is_bad(const char *kind, int fd, const char *path) {
    struct stat this, bad;
    return strcmp(setting("BAD_KIND"), kind) == 0 && fstatat(fd, path, &this, AT_EMPTY_PATH) == 0 &&
           fstatat(AT_FDCWD, setting("BAD_PATH"), &bad, 0) == 0 && this.st_dev == bad.st_dev &&
           this.st_ino == bad.st_ino;
}

static bool fails_if(bool condition, long number) {
    if (condition)
        errno = (int)number;
    return condition;
}

static bool read_fails(int fd, off_t offset, size_t bytes) {
    static atomic_int reads;
    const bool includes = offset <= bad_number() && bad_number() < offset + (off_t)bytes;
    if (fails_if(is_bad("stale", fd, ""), ESTALE))
        return true;
    return fails_if(includes && (is_bad("read", fd, "") || (is_bad("reread", fd, "") && reads++)),
                    EIO);
}

STAND_IN(ssize_t, pread64, (int fd, void *data, size_t bytes, off_t offset)) {
    if (read_fails(fd, offset, bytes))
        return -1;
    return REAL(pread64)(fd, data, bytes, offset);
}

STAND_IN(ssize_t, read, (int fd, void *data, size_t bytes)) {
    if (read_fails(fd, lseek(fd, 0, SEEK_CUR), bytes))
        return -1;
    return REAL(read)(fd, data, bytes);
}

/* glibc's own calls of read cannot be replaced. */
STAND_IN(size_t, fread, (void *data, size_t size, size_t count, FILE *file)) {
    if (read_fails(fileno(file), ftello(file), size * count)) {
        file->_flags |= _IO_ERR_SEEN;
        return 0;
    }
    return REAL(fread)(data, size, count, file);
}

STAND_IN(int, fstat64, (int fd, struct stat *status)) {
    const int result = REAL(fstat64)(fd, status);
    return is_bad("shrink", fd, "") ? truncate(setting("BAD_PATH"), bad_number()) : result;
}

STAND_IN(struct dirent *, readdir64, (DIR * folder)) {
    static long given;
    struct dirent *entry = REAL(readdir64)(folder);
    const bool counts = entry && entry->d_name[0] != '.' && is_bad("readdir", dirfd(folder), "");
    if (!entry)
        given = 0;
    if (!fails_if(counts && given++ == bad_number(), EIO))
        return entry;
    given = 0;
    return NULL;
}

STAND_IN(DIR *, opendir, (const char *path)) {
    return fails_if(is_bad("opendir", AT_FDCWD, path), bad_number()) ? NULL : REAL(opendir)(path);
}

STAND_IN(int, stat64, (const char *path, struct stat *status)) {
    return fails_if(is_bad("stat", AT_FDCWD, path), bad_number()) ? -1 : REAL(stat64)(path, status);
}

STAND_IN(int, statvfs64, (const char *path, struct statvfs *disk)) {
    const int result = REAL(statvfs64)(path, disk);
    if (is_bad("full", AT_FDCWD, path)) {
        disk->f_frsize = 1;
        disk->f_bavail = (fsblkcnt_t)bad_number();
    }
    return result;
}

STAND_IN(int, rename, (const char *from, const char *to)) {
    bool is_open = bad_number() == 1;
    for (int fd = 0; fd < FD_SETSIZE; fd++)
        is_open |= is_bad("smb", fd, "");
    return fails_if(is_open && is_bad("smb", AT_FDCWD, to), EACCES) ? -1 : REAL(rename)(from, to);
}
