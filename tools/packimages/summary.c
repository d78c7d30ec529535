#include "summary.h"

#include <sys/stat.h>

typedef struct totals {
    uint64_t images, pixels, source_bytes;
    uint64_t in_split[RF_SPLIT_ALL];
} totals;

static uint64_t file_bytes(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static totals add_up(const dataset *set) {
    totals sum = {0};
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state != FRAME_GOOD)
            continue;
        sum.images++;
        sum.in_split[view->image.split]++;
        sum.pixels += (uint64_t)view->header.width * view->header.height;
        sum.source_bytes += file_bytes(view->path);
    }
    return sum;
}

void print_summary(const dataset *set, double seconds) {
    totals sum = add_up(set);
    uint64_t store_bytes = file_bytes(set->options->output);

    fputs("Packed ", stdout);
    cli_print_text(stdout, set->options->output);
    printf(" in %.1f s\n  format   %s\n", seconds, set->scene.source);
    printf("  images   %s:", cli_format_count(sum.images).text);
    const char *separator = " ";
    for (rf_split split = RF_SPLIT_TRAIN; split < RF_SPLIT_ALL; split++) {
        if (sum.in_split[split]) {
            printf("%s%s %s", separator, cli_format_count(sum.in_split[split]).text,
                   cli_split_name(split));
            separator = ", ";
        }
    }
    putchar('\n');
    if (sum.images < set->frame_count)
        printf("  skipped  %s of %s listed frames\n",
               cli_format_count(set->frame_count - sum.images).text,
               cli_format_count(set->frame_count).text);
    printf("  pixels   %s\n", cli_format_count(sum.pixels).text);
    if (set->points.count)
        printf("  points   %s\n", cli_format_count(set->points.count).text);
    for (size_t i = 0; i < set->note_count; i++) {
        fputs("  ", stdout);
        cli_print_text(stdout, set->notes[i]);
        putchar('\n');
    }
    printf("  size     %s, %.2f bytes a pixel; the image files take %s\n",
           cli_format_bytes(store_bytes).text, (double)store_bytes / (double)sum.pixels,
           cli_format_bytes(sum.source_bytes).text);
}
