#include "stream/prefetch/job.h"

#include "base/host.h"
#include "store/page.h"

/* Enough for a job full of small reads, which is when a deep queue matters. */
#define MIN_BUFFER_BYTES ((size_t)384 << 10)

/* A launch costs the host as much for a few tiles as for many, so such jobs are larger. */
#define MIN_UPLOAD_BYTES ((size_t)640 << 10)
#define LONG_UPLOAD_BYTES ((size_t)3 << 20)

rf_job_limits rf_job_limits_for(const rf_selection *selection, rf_item_shape item) {
    const uint32_t planes = selection->store->planes;
    const size_t largest = RF_MAX(rf_tile_bound(planes), rf_page_bound(planes));
    const size_t sources = rf_most_sources(selection);
    const size_t least_upload_bytes =
        rf_takes_long_jobs(selection) ? LONG_UPLOAD_BYTES : MIN_UPLOAD_BYTES;
    const size_t upload_bytes =
        selection->largest_device_part
            ? RF_MAX(rf_round_up(sources * selection->largest_device_part, RF_PAGE_BYTES),
                     least_upload_bytes)
            : 0;
    /* A read may need a block more at each end. */
    const size_t read_bytes = sources * (rf_round_up(largest, RF_PAGE_BYTES) + 2 * RF_PAGE_BYTES);
    return (rf_job_limits){.item = item,
                           .read_bytes = RF_MAX(read_bytes, RF_MAX(upload_bytes, MIN_BUFFER_BYTES)),
                           .staged_bytes = item.bytes * item.most_staged,
                           .upload_bytes = upload_bytes};
}

size_t rf_job_read_bytes(const rf_job *job) {
    const rf_read *last = &job->reads[RF_MAX(job->read_count, 1) - 1];
    return job->read_count ? (size_t)(last->buffer - job->buffer) + last->bytes : 0;
}

/* Returns where the extent will be. Neighbouring tiles of a view or a patch share one read. */
static const uint8_t *add_extent(rf_job *job, const rf_reader *reader, rf_file_extent extent) {
    rf_read *read = &job->reads[RF_MAX(job->read_count, 1) - 1];
    if (job->read_count && read->offset + read->needed == extent.offset) {
        *read = rf_read_of(reader, (rf_file_extent){read->offset, read->needed + extent.bytes},
                           read->buffer);
    } else {
        read = &job->reads[job->read_count];
        *read = rf_read_of(reader, extent, job->buffer + rf_job_read_bytes(job));
        job->read_count++;
    }
    return read->buffer + read->needed - extent.bytes;
}

/* A visit with the places of its sources, before it is known to fit the job. */
typedef struct candidate {
    rf_job_visit entry;
    rf_source sources[RF_VISIT_SOURCES];
    rf_fetch fetches[RF_VISIT_SOURCES];
    rf_window_use use;
} candidate;

static bool place(candidate *next, const rf_feed *feed, rf_window *window, rf_progress done) {
    const rf_stream_kind *kind = feed->selection->kind;
    const rf_visit *visit = &next->entry.visit;
    rf_window_enter(window, visit, feed->position);
    next->use = window->use;
    next->entry.source_count = kind->list_sources(feed->selection, visit, next->sources);
    for (uint32_t i = 0; i < next->entry.source_count; i++)
        if (!rf_window_place(window, visit, done, &next->use, &next->sources[i], &next->fetches[i]))
            return false;
    next->entry.first_staged_byte = kind->first_staged_byte(feed, visit, next->sources);
    return true;
}

static size_t staged_bytes(const rf_job *job, const rf_job_visit *entry) {
    return entry->visit.count * job->limits.item.bytes - entry->first_staged_byte;
}

static size_t upload_bytes(const rf_source *source, const rf_fetch *fetch) {
    return fetch->uploads ? rf_padded_part_bytes(source->parts) : 0;
}

static bool fits(const rf_job *job, const candidate *next, const rf_reader *reader) {
    size_t read = rf_job_read_bytes(job), uploaded = job->upload_bytes;
    uint32_t read_count = job->read_count;
    for (uint32_t i = 0; i < next->entry.source_count; i++) {
        const rf_file_extent extent = {next->sources[i].offset, next->fetches[i].read_bytes};
        read += extent.bytes ? rf_read_of(reader, extent, NULL).bytes : 0;
        read_count += extent.bytes != 0;
        uploaded += upload_bytes(&next->sources[i], &next->fetches[i]);
    }
    const uint32_t sources = job->source_count + next->entry.source_count;
    const bool is_short = sources <= RF_MOST_TILE_TASKS && job->upload_bytes < MIN_UPLOAD_BYTES;
    return (is_short || job->may_be_long) && sources <= RF_JOB_SOURCES &&
           read_count <= RF_JOB_READS && read <= job->limits.read_bytes &&
           uploaded <= job->limits.upload_bytes &&
           job->staged_bytes + staged_bytes(job, &next->entry) <= job->limits.staged_bytes;
}

static void add(rf_job *job, const candidate *next, const rf_reader *reader) {
    rf_job_visit *added = &job->visits[job->visit_count++];
    *added = next->entry;
    added->first_source = job->source_count;
    for (uint32_t i = 0; i < added->source_count; i++, job->source_count++) {
        rf_source *source = &job->sources[job->source_count];
        const rf_fetch *fetch = &next->fetches[i];
        *source = next->sources[i];
        job->fetches[job->source_count] = *fetch;
        job->upload_bytes += upload_bytes(source, fetch);
        if (fetch->read_bytes)
            source->bytes =
                add_extent(job, reader, (rf_file_extent){source->offset, fetch->read_bytes});
    }
    added->reads_end = job->read_count;
    job->staged_bytes += staged_bytes(job, added);
}

void rf_job_fill(rf_job *job, rf_feed *feed, uint64_t end, rf_window *window, rf_progress done,
                 const rf_reader *reader) {
    const rf_stream_kind *kind = feed->selection->kind;
    job->begin = (rf_progress){feed->position, window->use.inbox_bytes};
    job->visit_count = job->source_count = job->read_count = 0;
    job->staged_bytes = job->upload_bytes = 0;
    while (feed->position < end) {
        candidate next;
        rf_visit *visit = &next.entry.visit;
        *visit = kind->peek(feed);
        const uint64_t ring_end = rf_round_up(feed->position + 1, feed->capacity);
        /* A visit is cut short only where it must be, as each piece costs a decode. */
        visit->count = (uint32_t)RF_MIN(RF_MIN(visit->count, job->limits.item.most_staged),
                                        RF_MIN(end, ring_end) - feed->position);
        if (!visit->count || !place(&next, feed, window, done) || !fits(job, &next, reader))
            break;
        add(job, &next, reader);
        rf_window_commit(window, &next.use, next.sources, next.fetches, next.entry.source_count,
                         feed->position);
        kind->advance(feed, visit->count);
        feed->position += visit->count;
    }
}
