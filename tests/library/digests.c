/* Prints hashes of all that passes through vectorised loops. Built with and without RF_PORTABLE, it
 * must print the same. */
#include "support/rays.h"

#include <stdio.h>
#include <xxhash.h>

enum { EXIT_SKIPPED = 77 };

static void print_digest(const char *name, const void *data, size_t bytes) {
    printf("%s %016" PRIx64 "\n", name, (uint64_t)XXH3_64bits(data, bytes));
}

static void print_digests(test_capture capture, uint32_t patch_size) {
    const file_contents store = read_file(capture.path);
    print_digest(capture.path, store.bytes, store.size);
    free(store.bytes);

    rf_stream_options options = small_options();
    options.split = RF_SPLIT_ALL;
    options.budget_bytes = 32 * MIB;
    options.patch_size = patch_size;
    rf_stream *stream = open_stream(&capture, options);
    ray_list rays = draw(stream, plan_of(stream).epoch_rays);
    for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT; field++)
        print_digest(field->name, field_array(&rays.batch, field), rays.count * field->row_bytes);
    free_rays(&rays);
    rf_stream_close(stream);
    free_capture(&capture);
}

int main(int argc, char **argv) {
#ifdef __x86_64__
    const bool has_both_paths = __builtin_cpu_supports("avx2");
#else
    const bool has_both_paths = false;
#endif
    if (!has_both_paths) {
        fputs("SKIPPED: this processor has no AVX2\n", stderr);
        return EXIT_SKIPPED;
    }
    begin_suite(argc, argv);
    print_digests(make_mixed_capture("mixed.rays"), 0);
    print_digests(make_jpeg_capture("jpeg.rays"), 0);
    print_digests(make_streaming_capture("small.rays"), 0);
    print_digests(make_uniform_capture("large.rays", (image_spec){.width = 300, .height = 270}, 3),
                  5);
    return 0;
}
