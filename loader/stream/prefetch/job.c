#include "stream/prefetch/job.h"

#include "base/host.h"
#include "store/layer_page.h"
#include "store/layer_tile.h"
#include "store/page.h"

/* Enough for a job full of small reads, which is when a deep queue matters. */
#define MIN_BUFFER_BYTES ((size_t)384 << 10)

/* A launch costs the host as much for a few tiles as for many, so jobs that upload tiles are
 * larger. */
#define MIN_UPLOAD_BYTES ((size_t)640 << 10)
#define LONG_UPLOAD_BYTES ((size_t)3 << 20)

/* A job for the layer window decodes about so much, which takes a few milliseconds. */
#define KEPT_LAYER_BYTES ((size_t)2 << 20)

#define MOST_LAYER_SOURCES (RF_VISIT_SOURCES * RF_MAX_STREAM_LAYERS)
static_assert(RF_VISIT_SOURCES + MOST_LAYER_SOURCES <= RF_JOB_READS, "any one visit fits a job");

/* For the layers of one visit of rays or patches, or for as many slabs as a job can stage. */
static size_t layer_read_bytes(const rf_selection *selection, rf_item_shape item) {
    const size_t sources = item.layer_bytes ? rf_most_sources(selection) : item.most_staged;
    return sources * (rf_round_up(selection->largest_layer_read, RF_HOST_ALIGNMENT) +
                      (size_t)2 * RF_HOST_ALIGNMENT * selection->layers.count);
}

rf_job_limits rf_job_limits_for(const rf_selection *selection, rf_item_shape item) {
    const uint32_t planes = selection->store->planes;
    const size_t largest = RF_MAX(rf_tile_bound(planes), rf_page_bound(planes));
    const size_t sources = rf_most_sources(selection);
    const size_t least_upload_bytes =
        rf_takes_long_jobs(selection) ? LONG_UPLOAD_BYTES : MIN_UPLOAD_BYTES;
    const size_t upload_bytes =
        selection->largest_device_part
            ? RF_MAX(rf_round_up(sources * selection->largest_device_part, RF_HOST_ALIGNMENT),
                     least_upload_bytes)
            : 0;
    /* A read may need a block more at each end. */
    const size_t read_bytes =
        sources * (rf_round_up(largest, RF_HOST_ALIGNMENT) + 2 * RF_HOST_ALIGNMENT);
    return (rf_job_limits){
        .item = item,
        .read_bytes = RF_MAX(read_bytes, RF_MAX(upload_bytes, MIN_BUFFER_BYTES)) +
                      layer_read_bytes(selection, item),
        .staged_bytes = rf_item_pitch(item) * item.most_staged,
        /* Room for twice `most_staged` items, so that a job whose records kernels write can fill a
         * launch. Rounded up, since the next job's staged records follow and must be aligned. */
        .layer_bytes =
            rf_round_up((size_t)2 * item.layer_bytes * item.most_staged, RF_HOST_ALIGNMENT),
        .read_count = selection->layers.count ? RF_JOB_READS : RF_JOB_READS_WITHOUT_LAYERS,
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

/* A visit with room found for its sources, before it is known to fit the job. */
typedef struct candidate {
    rf_job_visit entry;
    rf_source sources[RF_VISIT_SOURCES];
    rf_fetch fetches[RF_VISIT_SOURCES];
    rf_window_use use;
    uint32_t layer_source_count;
    rf_file_extent layer_sources[MOST_LAYER_SOURCES]; /* what is to be read of its layers */
} candidate;

static rf_file_extent layer_extent(const rf_selection *selection, const rf_visit *visit,
                                   const rf_source *source, uint32_t index) {
    const rf_store *store = selection->store;
    if (source->is_page) {
        const rf_disk_page *page =
            rf_layer_page(store, selection->layers.numbers[index], source->id);
        return (rf_file_extent){page->offset, page->bytes};
    }
    const rf_map map = rf_chosen_map(&selection->layers, index, store->tiles[source->id].image);
    return rf_map_tile_extent(&map, source->id - map.image->first_tile,
                              selection->patch_size > 1 ? RF_LEVELS - 1 : visit->level);
}

static void list_layer_sources(candidate *next, const rf_selection *selection) {
    for (uint32_t i = 0; i < next->entry.source_count; i++)
        for (uint32_t layer = 0; layer < selection->layers.count; layer++)
            next->layer_sources[next->layer_source_count++] =
                layer_extent(selection, &next->entry.visit, &next->sources[i], layer);
}

static bool find_layers(candidate *next, const rf_feed *feed, rf_layer_window *window,
                        rf_progress done) {
    rf_layer_window_enter(window, &next->entry.visit, done.items);
    if (!rf_layer_window_find(window, &next->entry.visit, &next->entry.layers.kept))
        return false;
    if (!next->entry.layers.kept)
        list_layer_sources(next, feed->selection);
    return true;
}

static bool find_room(candidate *next, const rf_feed *feed, rf_window *window, rf_progress done) {
    const rf_stream_kind *kind = feed->selection->kind;
    const rf_visit *visit = &next->entry.visit;
    rf_window_enter(window, visit, feed->position);
    next->use = window->use;
    next->entry.source_count = kind->list_sources(feed->selection, visit, next->sources);
    for (uint32_t i = 0; i < next->entry.source_count; i++)
        if (!rf_window_find_room(window, visit, done, &next->use, &next->sources[i],
                                 &next->fetches[i]))
            return false;
    next->entry.first_staged_byte = kind->first_staged_byte(feed, visit, next->sources);
    return true;
}

static size_t staged_bytes(const rf_job *job, const rf_job_visit *entry) {
    return entry->visit.count * rf_item_pitch(job->limits.item) - entry->first_staged_byte;
}

static size_t layer_bytes(const rf_job *job, const rf_job_visit *entry) {
    return (size_t)entry->visit.count * job->limits.item.layer_bytes;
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
    for (uint32_t i = 0; i < next->layer_source_count; i++, read_count++)
        read += rf_read_of(reader, next->layer_sources[i], NULL).bytes;
    if (job->layer_source_count + next->layer_source_count > RF_JOB_READS ||
        job->layer_bytes + layer_bytes(job, &next->entry) > job->limits.layer_bytes)
        return false;
    const uint32_t sources = job->source_count + next->entry.source_count;
    const bool is_short = sources <= RF_MOST_TILE_TASKS && job->upload_bytes < MIN_UPLOAD_BYTES;
    return (is_short || job->may_be_long) && sources <= RF_JOB_SOURCES &&
           read_count <= job->limits.read_count && read <= job->limits.read_bytes &&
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
    if (next->layer_source_count)
        added->layers.bytes = &job->layer_sources[job->layer_source_count];
    for (uint32_t i = 0; i < next->layer_source_count; i++)
        job->layer_sources[job->layer_source_count++] =
            add_extent(job, reader, next->layer_sources[i]);
    job->layer_bytes += layer_bytes(job, added);
    added->reads_end = job->read_count;
    job->staged_bytes += staged_bytes(job, added);
}

static void clear(rf_job *job, bool keeps_layers) {
    job->keeps_layers = keeps_layers;
    job->visit_count = job->source_count = job->read_count = job->layer_source_count = 0;
    job->staged_bytes = job->upload_bytes = job->layer_bytes = 0;
}

void rf_job_fill(rf_job *job, rf_feed *feed, uint64_t end, rf_windows windows, rf_progress done,
                 const rf_reader *reader) {
    rf_window *window = windows.tiles;
    const bool has_layers = job->limits.item.layer_bytes;
    const rf_stream_kind *kind = feed->selection->kind;
    job->begin = (rf_progress){feed->position, window->use.inbox_bytes};
    clear(job, false);
    while (feed->position < end) {
        candidate next;
        next.entry.layers = (rf_layer_sources){0};
        next.layer_source_count = 0;
        rf_visit *visit = &next.entry.visit;
        *visit = kind->peek(feed);
        const uint64_t ring_end = rf_round_up(feed->position + 1, feed->capacity);
        /* A visit is cut short only where it must be, as each piece costs a decode. */
        visit->count = (uint32_t)RF_MIN(RF_MIN(visit->count, job->limits.item.most_staged),
                                        RF_MIN(end, ring_end) - feed->position);
        if (!visit->count || !find_room(&next, feed, window, done) ||
            (has_layers && !find_layers(&next, feed, windows.layers, done)) ||
            !fits(job, &next, reader))
            break;
        add(job, &next, reader);
        rf_window_commit(window, &next.use, next.sources, next.fetches, next.entry.source_count,
                         feed->position);
        kind->advance(feed, visit->count);
        feed->position += visit->count;
    }
}

void rf_job_fill_with_layers(rf_job *job, const rf_selection *selection, rf_layer_window *window,
                             rf_progress done, const rf_reader *reader) {
    clear(job, true);
    size_t kept_bytes = 0;
    while (kept_bytes < KEPT_LAYER_BYTES && rf_layer_window_has_work(window, done.items)) {
        candidate next = {.entry = {.visit = window->next.visit, .source_count = 1}};
        rf_visit *visit = &next.entry.visit;
        visit->count = 0;
        /* The passes pick only among the pixels that the mask leaves. */
        const rf_disk_tile *tile = &selection->store->tiles[visit->unit];
        next.sources[0] = (rf_source){.id = visit->unit, .offset = tile->offset};
        next.fetches[0].read_bytes = tile->mask_bytes;
        list_layer_sources(&next, selection);
        if (!fits(job, &next, reader))
            break;
        next.entry.layers.kept = rf_layer_window_claim(window);
        add(job, &next, reader);
        kept_bytes += (size_t)(visit->end - visit->begin) * job->limits.item.layer_bytes;
    }
}
