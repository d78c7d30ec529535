/* Opening streams on the device under test, and bringing their rays to the host. */
#ifndef TESTS_RAYS_H
#define TESTS_RAYS_H

#include "capture.h"

#define SMALLEST_BUDGET (2 * MIB)

/* Rays in host memory, with every field. */
typedef struct {
    rf_batch batch;
    size_t count;
} ray_list;

/* One array of an rf_batch. */
typedef struct {
    const char *name;
    uint32_t flag;
    size_t offset; /* of its pointer in the struct */
    size_t row_bytes;
} batch_field;

enum { BATCH_FIELD_COUNT = 11 };
extern const batch_field batch_fields[BATCH_FIELD_COUNT];

uint8_t *field_array(const rf_batch *batch, const batch_field *field);

/* The same arrays, from row `first` on. */
rf_batch rows_from(const rf_batch *batch, size_t first);

/* Every field as a device_array on the device under test. Releasing checks the guards. */
rf_batch guarded_batch(size_t rows);
void release_batch(const rf_batch *batch, size_t rows);

/* For the device under test, with the smallest budget and two threads. */
rf_stream_options small_options(void);
rf_stream *open_stream(const test_capture *capture, rf_stream_options options);
rf_plan plan_of(const rf_stream *stream);
rf_stream_stats stats_of(rf_stream *stream);

/* Where a streamed epoch's segment ends; epoch_rays for the last. */
uint64_t segment_end(const rf_plan *plan, uint64_t segment);
uint64_t segments_per_epoch(const rf_plan *plan);

/* Copies a batch from a device. */
ray_list download(rf_device device, const rf_batch *batch, size_t count);

/* The next rays, in one call. `try_draw` gives none if the call fails. */
ray_list draw(rf_stream *stream, size_t count);
rf_status try_draw(rf_stream *stream, size_t count, ray_list *drawn);

/* The first rays of a stream that is opened just for this. */
ray_list first_rays(const test_capture *capture, rf_stream_options options, size_t count);
void free_rays(ray_list *rays);

/* Bit for bit, `found` must be the rays of `reference` from number `first` on. */
void assert_same_rays(const ray_list *found, const ray_list *reference, size_t first);
void assert_next_rays(rf_stream *stream, size_t count, const ray_list *reference, size_t first);

/* At how many positions both sequences have the same pixel. */
size_t count_agreements(const ray_list *one, const ray_list *other);

#endif
