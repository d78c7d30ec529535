#include "views/pixels.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "devices/batch.h"
#include "store/task.h"
#include "views/render.h"
#include "views/slot.h"

/* For a GPU, the host renders bands of about so many pixels, and copies each to the device. */
#define BAND_PIXELS 65536

/* These bound what the device borrows for a piece. */
#define PIECE_TILES 128
#define PIECE_SCRATCH_BYTES (8 << 20)

typedef struct reading {
    const rf_view_call *call;
    const rf_store *store;
    const rf_disk_image *image;
    rf_framing framing; /* the call's, with the size of the slots */
    rf_coder *coder;
    rf_buffer bytes;   /* of tiles, as they are stored */
    rf_buffer scratch; /* for the host */
} reading;

/* The mosaic of a piece's tiles. The caller sets its `slots`. */
static rf_mosaic mosaic_of(const reading *work, rf_rect piece) {
    const rf_rect tiles = rf_framing_tiles(&work->framing, piece);
    return (rf_mosaic){.slot_count = tiles.width * tiles.height,
                       .layout = rf_slot_layout_of(work->image, work->image->planes, true),
                       .tiles = tiles,
                       .depth_scale = (float)(work->call->world.scale * work->image->depth_scale)};
}

static rf_rendering rendering_of(const reading *work, void *scratch) {
    const rf_view_call *call = work->call;
    return (rf_rendering){.framing = &work->framing,
                          .batch = &call->batch,
                          .backdrop = {.background = call->request.background},
                          .narrows_mask = call->narrows_mask,
                          .scratch = scratch,
                          .target = &call->target,
                          .queue = call->queue};
}

static rf_status read_tile(reading *work, uint32_t tile) {
    const rf_disk_tile *entry = &work->store->tiles[tile];
    RF_TRY(rf_buffer_reserve(&work->bytes, entry->level_end[RF_LEVELS - 1]));
    return rf_file_read(work->store->fd, work->store->path, work->bytes.data,
                        entry->level_end[RF_LEVELS - 1], entry->offset);
}

/* ---- On the host, which needs no memory on the device ---- */

static rf_status fill_slots(reading *work, const rf_mosaic *mosaic, uint8_t *slots) {
    for (uint32_t i = 0; i < mosaic->slot_count; i++) {
        const uint32_t tile = rf_tile_in_rect(work->image, &mosaic->tiles, i);
        RF_TRY(read_tile(work, tile));
        RF_TRY(rf_slot_fill(
            work->coder, work->store, (rf_tile_bytes){.tile = tile, .bytes = work->bytes.data},
            &mosaic->layout, RF_COVER_USABLE, slots + (size_t)i * mosaic->layout.bytes));
    }
    return RF_OK;
}

/* Copies `bytes` for each pixel of a band, to one of `planes` runs as long as the view. */
static rf_status upload(const rf_view_call *call, rf_rect band, void *to, const void *from,
                        size_t bytes, uint32_t planes) {
    const rf_rect all = call->framing.rect;
    const size_t row_bytes = all.width * bytes, band_bytes = band.height * row_bytes;
    for (size_t plane = 0; to && plane < planes; plane++)
        RF_TRY(rf_device_copy(call->target.id,
                              (uint8_t *)to + (plane * all.height + band.y - all.y) * row_bytes,
                              (const uint8_t *)from + plane * band_bytes, band_bytes, call->queue));
    return RF_OK;
}

static rf_status upload_band(const rf_view_call *call, rf_rect band, const rf_batch *from) {
    const rf_batch *to = &call->batch;
    const size_t sample_bytes = call->framing.style.sample_type == RF_SAMPLE_U8 ? 1 : sizeof(float);
    const uint32_t planes = call->framing.style.layout == RF_CHANNELS_FIRST ? 3 : 1;
    RF_TRY(upload(call, band, to->color, from->color, 3 * sample_bytes / planes, planes));
    RF_TRY(upload(call, band, to->alpha, from->alpha, sample_bytes, 1));
    RF_TRY(upload(call, band, to->depth, from->depth, sizeof(float), 1));
    RF_TRY(upload(call, band, to->background, from->background, 3 * sizeof(float), 1));
    return upload(call, band, to->mask, from->mask, 1, 1);
}

static rf_status render_on_host(reading *work, rf_rendering view, rf_rect piece,
                                const rf_mosaic *mosaic) {
    RF_TRY(rf_buffer_reserve(&work->scratch, rf_framing_scratch_bytes(view.framing, piece)));
    view.scratch = work->scratch.data;
    view.target = &rf_cpu_target;
    return rf_render_piece(&view, piece, mosaic);
}

/* Renders the band as a view of its own, into `staged`. */
static rf_status render_band(reading *work, rf_rect band, const rf_mosaic *mosaic,
                             const rf_batch *staged) {
    const rf_view_call *call = work->call;
    rf_framing framing = work->framing;
    rf_rendering view = rendering_of(work, NULL);
    framing.rect = band;
    view.framing = &framing;
    view.batch = staged;
    if (call->narrows_mask)
        RF_TRY(
            rf_device_copy(call->target.id, staged->mask,
                           call->batch.mask + (size_t)(band.y - work->framing.rect.y) * band.width,
                           (size_t)band.width * band.height, call->queue));
    RF_TRY(render_on_host(work, view, band, mosaic));
    return upload_band(call, band, staged);
}

static rf_status write_pixels(reading *work, const rf_mosaic *mosaic) {
    const rf_rect all = work->framing.rect;
    if (work->call->target.id == RF_DEVICE_CPU)
        return render_on_host(work, rendering_of(work, NULL), all, mosaic);

    const uint32_t rows = (uint32_t)rf_round_up(BAND_PIXELS / all.width, RF_PANEL_HEIGHT);
    const uint32_t fields = rf_batch_fields(&work->call->batch) & RF_PIXEL_FIELDS;
    rf_batch staged = RF_INIT(rf_batch);
    rf_status status = rf_batch_alloc(RF_DEVICE_CPU, (size_t)rows * all.width, fields, &staged);
    for (uint32_t row = 0; status == RF_OK && row < all.height; row += rows) {
        const rf_rect band = {all.x, all.y + row, all.width, RF_MIN(rows, all.height - row)};
        status = render_band(work, band, mosaic, &staged);
    }
    rf_batch_free(RF_DEVICE_CPU, &staged);
    return status;
}

static rf_status decode_on_host(reading *work) {
    rf_mosaic mosaic = mosaic_of(work, work->framing.rect);
    uint8_t *slots = malloc((size_t)mosaic.slot_count * mosaic.layout.bytes);
    if (!slots)
        return RF_OUT_OF_MEMORY("a view");
    mosaic.slots = slots;
    rf_status status = fill_slots(work, &mosaic, slots);
    if (status == RF_OK)
        status = write_pixels(work, &mosaic);
    free(slots);
    return status;
}

/* ---- On the device, which must be current ---- */

static size_t measure_parts(const reading *work, const rf_mosaic *mosaic) {
    size_t bytes = 0;
    for (uint32_t i = 0; i < mosaic->slot_count; i++)
        bytes += rf_padded_part_bytes(rf_tile_parts_of(
            work->store, rf_tile_in_rect(work->image, &mosaic->tiles, i), RF_LEVELS - 1));
    return bytes;
}

/* Uploads what the host decodes of a tile, and copies its device part to `staged_part`. */
static rf_status stage_tile(reading *work, uint32_t tile, const rf_slot_layout *layout,
                            uint8_t *staged_part, uint8_t *staged_slot, uint8_t *slot) {
    const rf_tile_parts parts = rf_tile_parts_of(work->store, tile, RF_LEVELS - 1);
    RF_TRY(read_tile(work, tile));
    RF_TRY(rf_tile_check_device_part(work->store, tile, work->bytes.data + parts.host_bytes));
    memcpy(staged_part, work->bytes.data + parts.host_bytes, parts.device_bytes);
    const uint32_t begin = rf_slot_host_begin(work->store, tile, true, layout);
    if (begin == layout->bytes)
        return RF_OK;
    RF_TRY(rf_slot_fill(work->coder, work->store, (rf_tile_bytes){tile, work->bytes.data, true},
                        layout, RF_COVER_USABLE, staged_slot + begin));
    return work->call->target.backend->copy(slot + begin, staged_slot + begin,
                                            layout->bytes - begin, work->call->queue);
}

/* The device parts go after the slots. */
static rf_status queue_slots(reading *work, const rf_mosaic *mosaic, uint8_t *staging,
                             uint8_t *slots) {
    const rf_backend *backend = work->call->target.backend;
    const rf_slot_layout *layout = &mosaic->layout;
    size_t sent = (size_t)mosaic->slot_count * layout->bytes, staged = sent;
    rf_tile_tasks tasks = {0};
    for (uint32_t i = 0; i < mosaic->slot_count; i++) {
        const uint32_t tile = rf_tile_in_rect(work->image, &mosaic->tiles, i);
        const size_t slot = (size_t)i * layout->bytes;
        RF_TRY(stage_tile(work, tile, layout, staging + staged, staging + slot, slots + slot));
        rf_slot_add_task(&tasks, work->store, tile, slots + staged, layout, slots + slot);
        staged += rf_padded_part_bytes(rf_tile_parts_of(work->store, tile, RF_LEVELS - 1));
        if (tasks.count < RF_MOST_TILE_TASKS && i + 1 < mosaic->slot_count)
            continue;
        RF_TRY(backend->copy(slots + sent, staging + sent, staged - sent, work->call->queue));
        RF_TRY(backend->decode(&tasks, work->call->queue));
        tasks.count = 0;
        sent = staged;
    }
    return RF_OK;
}

/* The scratch memory comes first in what is borrowed. */
static rf_status queue_piece(reading *work, rf_rect piece, rf_mosaic mosaic, uint8_t *staging,
                             uint8_t *borrowed, size_t scratch_bytes) {
    const rf_rendering view = rendering_of(work, borrowed);
    mosaic.slots = borrowed + scratch_bytes;
    RF_TRY(queue_slots(work, &mosaic, staging, borrowed + scratch_bytes));
    return rf_render_piece(&view, piece, &mosaic);
}

/* If the device has no memory for the piece, this clears `had_room` and does nothing else. */
static rf_status decode_piece(reading *work, rf_rect piece, bool *had_room) {
    const rf_backend *backend = work->call->target.backend;
    const rf_mosaic mosaic = mosaic_of(work, piece);
    const size_t scratch_bytes = rf_round_up(rf_framing_scratch_bytes(&work->framing, piece), 256);
    const size_t bytes =
        (size_t)mosaic.slot_count * mosaic.layout.bytes + measure_parts(work, &mosaic);
    void *queue = work->call->queue, *borrowed;
    *had_room = backend->borrow(scratch_bytes + bytes, &borrowed, queue) == RF_OK;
    if (!*had_room)
        return RF_OK;
    /* As large as the slots and parts, but only the memory pages that are written take any RAM. */
    uint8_t *staging = malloc(RF_MAX(bytes, 1));
    rf_failure failure = {0};
    rf_failure_keep(&failure,
                    staging ? queue_piece(work, piece, mosaic, staging, borrowed, scratch_bytes)
                            : RF_OUT_OF_MEMORY("a view"));
    backend->give_back(borrowed, queue);
    rf_failure_keep(&failure, backend->queue_finish(queue));
    free(staging);
    return rf_failure_report(&failure);
}

static rf_status decode_on_device(reading *work) {
    rf_pieces pieces;
    bool had_room = rf_cut_into_pieces(&work->framing, PIECE_TILES, PIECE_SCRATCH_BYTES, &pieces);
    for (uint32_t i = 0; had_room && i < pieces.count; i++)
        RF_TRY(decode_piece(work, rf_piece_at(&pieces, i), &had_room));
    return had_room ? RF_OK : decode_on_host(work);
}

static rf_status decode(reading *work) {
    RF_TRY(rf_coder_create(work->image->planes, &work->coder));
    if (!rf_codec_of(work->image)->device)
        return decode_on_host(work);
    RF_RETURN_ON_TARGET(&work->call->target, decode_on_device(work));
}

rf_status rf_view_read_pixels(const rf_view_call *call, const rf_store *store, uint32_t index) {
    reading work = {
        .call = call, .store = store, .image = &store->images[index], .framing = call->framing};
    work.framing.style.slot_bytes = rf_slot_bytes(work.image->planes, true);
    const rf_status status = decode(&work);
    rf_coder_free(work.coder);
    rf_buffer_free(&work.bytes);
    rf_buffer_free(&work.scratch);
    return status;
}
