#include "tiff_file.h"

#include <sys/stat.h>

static tmsize_t read_bytes(thandle_t file, void *bytes, tmsize_t count) {
    return (tmsize_t)fread(bytes, 1, (size_t)count, file);
}

static tmsize_t write_nothing(thandle_t file, void *bytes, tmsize_t count) {
    (void)file, (void)bytes, (void)count;
    return 0;
}

static toff_t seek(thandle_t file, toff_t offset, int whence) {
    return fseeko(file, (off_t)offset, whence) == 0 ? (toff_t)ftello(file) : (toff_t)-1;
}

static int leave_open(thandle_t file) {
    (void)file;
    return 0;
}

static toff_t measure(thandle_t file) {
    struct stat status;
    return fstat(fileno(file), &status) == 0 ? (toff_t)status.st_size : 0;
}

TIFF *tiff_open_file(FILE *file) {
    /* m: read, do not map */
    return TIFFClientOpen("TIFF", "rm", file, read_bytes, write_nothing, seek, leave_open, measure,
                          NULL, NULL);
}
