#include "ceilings/ceilings.h"

#include "alloc.h"
#include "parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

/* A sample holds several tiles, and so frames of every level in their true proportions. */
enum { SAMPLES = 16, SAMPLE_BYTES = 1 << 20, MAX_RAW_BYTES = 1 << 20 };

typedef struct frame {
    const uint8_t *data;
    size_t bytes;
} frame;

typedef struct zstd_test {
    frame *frames;
    size_t frame_count;
    uint32_t threads;
    double deadline;
    atomic_uint_fast64_t bytes_decoded;
} zstd_test;

static void collect_frames(zstd_test *test, const uint8_t *at, const uint8_t *end) {
    const uint32_t magic = ZSTD_MAGICNUMBER;
    while ((at = memmem(at, (size_t)(end - at), &magic, sizeof magic))) {
        size_t bytes = ZSTD_findFrameCompressedSize(at, (size_t)(end - at));
        if (ZSTD_isError(bytes) || ZSTD_getFrameContentSize(at, bytes) > MAX_RAW_BYTES) {
            at += sizeof magic;
            continue;
        }
        test->frames = grow(test->frames, test->frame_count, sizeof *test->frames);
        test->frames[test->frame_count++] = (frame){at, bytes};
        at += bytes;
    }
}

static int read_samples(zstd_test *test, store_file file, uint8_t *samples) {
    int descriptor = open(file.path, O_RDONLY | O_CLOEXEC);
    ssize_t got = descriptor < 0 ? -1 : 0;
    for (size_t i = 0; got >= 0 && i < SAMPLES; i++) {
        uint8_t *sample = samples + i * SAMPLE_BYTES;
        got = pread(descriptor, sample, SAMPLE_BYTES, (off_t)(file.bytes / SAMPLES * i));
        if (got > 0)
            collect_frames(test, sample, sample + got);
    }
    int status = got < 0 ? cli_fail("cannot read %s: %s", file.path, strerror(errno)) : CLI_OK;
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

static int decompress_until_deadline(void *context, uint32_t thread) {
    zstd_test *test = context;
    ZSTD_DCtx *zstd = never_null(ZSTD_createDCtx());
    void *raw = allocate(MAX_RAW_BYTES, 1);
    uint64_t bytes = 0;
    size_t next = test->frame_count * thread / test->threads;
    do {
        frame one = test->frames[next++ % test->frame_count];
        /* Pixels may look like a frame by chance. */
        if (!ZSTD_isError(ZSTD_decompressDCtx(zstd, raw, MAX_RAW_BYTES, one.data, one.bytes)))
            bytes += one.bytes;
    } while (cli_now() < test->deadline);
    test->bytes_decoded += bytes;
    free(raw);
    ZSTD_freeDCtx(zstd);
    return CLI_OK;
}

int measure_zstd(store_file file, uint32_t threads, double seconds, double *rate) {
    zstd_test test = {.threads = threads};
    uint8_t *samples = allocate(SAMPLES, SAMPLE_BYTES);
    int status = read_samples(&test, file, samples);
    *rate = NAN;
    if (status == CLI_OK && test.frame_count) {
        double start = cli_now();
        test.deadline = start + seconds;
        status = cli_parallel_for(threads, threads, NULL, decompress_until_deadline, &test);
        *rate = (double)test.bytes_decoded / (cli_now() - start);
    }
    free(test.frames);
    free(samples);
    return status;
}
