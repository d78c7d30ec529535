#include "pack.h"

#include "alloc.h"
#include "compress.h"
#include "interrupt.h"
#include "paths.h"
#include "status_line.h"
#include "summary.h"

#include <stdlib.h>

/* Renumbers the tracks from frames to the store's images, dropping skipped frames and repeats. */
static rf_status write_points(const dataset *set, rf_writer *writer) {
    const point_cloud *cloud = &set->points;
    uint64_t *track_start = allocate(cloud->count + 1, sizeof *track_start);
    uint32_t *track_image = allocate(cloud->track_length, sizeof *track_image);
    uint64_t *after_last_point = allocate(set->frame_count, sizeof *after_last_point);
    uint64_t length = 0;
    for (uint64_t point = 0, sighting = 0; point < cloud->count; point++) {
        for (; sighting < cloud->track_end[point]; sighting++) {
            uint32_t index = cloud->track_frame[sighting];
            if (set->frames[index].state == FRAME_GOOD && after_last_point[index] <= point)
                track_image[length++] = set->frames[index].store_index;
            after_last_point[index] = point + 1;
        }
        track_start[point + 1] = length;
    }
    rf_points points = RF_INIT(rf_points);
    points.count = cloud->count;
    points.position = cloud->position[0];
    points.color = cloud->color[0];
    points.track_start = track_start;
    points.track_image = track_image;
    rf_status status = rf_writer_set_points(writer, &points);
    free(after_last_point);
    free(track_image);
    free(track_start);
    return status;
}

static bool finish_store(const dataset *set, rf_writer *writer) {
    status_show("finishing the store");
    rf_status status = rf_writer_set_scene(writer, &set->scene);
    if (status == RF_OK && set->points.count)
        status = write_points(set, writer);
    if (status == RF_OK)
        status = rf_writer_finish(writer);
    status_clear();
    return cli_check(status) == CLI_OK;
}

static void report(dataset *set, const compression *work, double seconds) {
    const char *output = set->options->output;
    if (work->reused_images || set->options->update)
        dataset_note(set, "decoded", "%s; %s were packed before",
                     cli_format_quantity(work->images - work->reused_images, "image").text,
                     cli_format_count(work->reused_images).text);
    fputs("Packed ", stdout);
    cli_print_text(stdout, output);
    printf(" in %.1f s\n", seconds);
    totals sum = add_up(set);
    print_summary(set, &sum, file_bytes(output));
}

bool pack_dataset(dataset *set, double started) {
    compression work = {.activity = "packing"};
    rf_writer_options options = RF_INIT(rf_writer_options);
    options.threads = set->options->threads;
    options.resume = 1;
    options.update = set->options->update;
    bool packed =
        cli_check(interrupt_open_writer(set->options->output, &options, &work.writer)) == CLI_OK &&
        compress_frames(set, &work) && finish_store(set, work.writer);
    interrupt_close_writer(work.writer);
    if (packed)
        report(set, &work, cli_now() - started);
    return packed;
}
