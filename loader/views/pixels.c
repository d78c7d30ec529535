#include "views/pixels.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "devices/batch.h"
#include "store/task.h"
#include "views/slot.h"

/* The host writes so many rows of a batch at a time, and copies them to the device. */
#define PIECE_ROWS 65536

/* The device decodes a view in strips of about this many tiles, which bounds what it borrows. */
#define STRIP_TILES 128

typedef struct reading {
    const rf_view_call *call;
    const rf_store *store;
    const rf_disk_image *image;
    rf_coder *coder;
    rf_buffer bytes; /* of tiles, as they are stored */
} reading;

/* The kernel's arguments for a part of the view, but for the slots and the batch. */
static rf_view_pixels_args frame(const reading *work, const rf_framing *framing) {
    rf_view_pixels_args args = rf_framing_pixels(framing);
    rf_mosaic *mosaic = &args.mosaic;
    args.backdrop.background = work->call->request.background;
    mosaic->tiles = rf_framing_tiles(framing);
    mosaic->slot_count = mosaic->tiles.width * mosaic->tiles.height;
    mosaic->layout = rf_slot_layout_of(work->image->planes, work->image->planes, true);
    mosaic->depth_scale = (float)(work->call->world.scale * work->image->depth_scale);
    return args;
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

static rf_status write_pixels(const rf_view_call *call, rf_view_pixels_args *args, uint64_t count) {
    args->batch = call->batch;
    if (call->target.id == RF_DEVICE_CPU)
        return RF_RUN(&call->target, view_pixels, args, count, NULL);

    args->batch = RF_INIT(rf_batch);
    const uint32_t fields = rf_batch_fields(&call->batch) & RF_PIXEL_FIELDS;
    rf_status status = rf_batch_alloc(RF_DEVICE_CPU, PIECE_ROWS, fields, &args->batch);
    for (; status == RF_OK && args->first_pixel < count; args->first_pixel += PIECE_ROWS) {
        const size_t rows = RF_MIN(count - args->first_pixel, PIECE_ROWS);
        const rf_batch piece = rf_batch_from_row(&call->batch, args->first_pixel);
        (void)rf_cpu_backend.map(rf_view_pixels_id, args, rows, NULL);
        status = rf_batch_copy(call->target.id, &piece, &args->batch, rows, call->queue);
    }
    rf_batch_free(RF_DEVICE_CPU, &args->batch);
    return status;
}

static rf_status decode_on_host(reading *work) {
    rf_view_pixels_args args = frame(work, &work->call->framing);
    uint8_t *slots = malloc((size_t)args.mosaic.slot_count * args.mosaic.layout.bytes);
    if (!slots)
        return RF_OUT_OF_MEMORY("a view");
    args.mosaic.slots = slots;
    rf_status status = fill_slots(work, &args.mosaic, slots);
    if (status == RF_OK)
        status = write_pixels(work->call, &args, (uint64_t)args.rect.width * args.rect.height);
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

static rf_status queue_strip(reading *work, rf_view_pixels_args *args, uint8_t *staging,
                             uint8_t *slots) {
    args->mosaic.slots = slots;
    RF_TRY(queue_slots(work, &args->mosaic, staging, slots));
    return RF_RUN(&work->call->target, view_pixels, args,
                  (uint64_t)args->rect.width * args->rect.height, work->call->queue);
}

/* Clears `had_room`, and does nothing, if the device lends no memory. */
static rf_status decode_strip(reading *work, rf_view_pixels_args *args, bool *had_room) {
    const rf_backend *backend = work->call->target.backend;
    void *queue = work->call->queue, *slots;
    const size_t bytes = (size_t)args->mosaic.slot_count * args->mosaic.layout.bytes +
                         measure_parts(work, &args->mosaic);
    *had_room = backend->borrow(bytes, &slots, queue) == RF_OK;
    if (!*had_room)
        return RF_OK;
    /* It mirrors the borrowed memory, but only the pages that are written take any. */
    uint8_t *staging = malloc(bytes);
    rf_failure failure = {0};
    rf_failure_keep(&failure,
                    staging ? queue_strip(work, args, staging, slots) : RF_OUT_OF_MEMORY("a view"));
    backend->give_back(slots, queue);
    rf_failure_keep(&failure, backend->queue_finish(queue));
    free(staging);
    return rf_failure_report(&failure);
}

static rf_status decode_on_device(reading *work) {
    const rf_view_call *call = work->call;
    const rf_rect rect = call->framing.rect;
    const uint32_t tile_rows = RF_MAX(STRIP_TILES / rf_framing_tiles(&call->framing).width, 1);
    const uint32_t strip_rows = tile_rows * RF_TILE_SIDE / call->framing.block.height;
    rf_framing strip = call->framing;
    bool had_room = true;
    for (uint32_t row = 0; had_room && row < rect.height; row += strip_rows) {
        strip.rect =
            (rf_rect){rect.x, rect.y + row, rect.width, RF_MIN(strip_rows, rect.height - row)};
        rf_view_pixels_args args = frame(work, &strip);
        args.batch = rf_batch_from_row(&call->batch, (size_t)row * rect.width);
        RF_TRY(decode_strip(work, &args, &had_room));
    }
    return had_room ? RF_OK : decode_on_host(work);
}

static rf_status decode(reading *work) {
    RF_TRY(rf_coder_create(work->image->planes, &work->coder));
    if (!rf_codec_of(work->image)->device)
        return decode_on_host(work);
    RF_RETURN_ON_TARGET(&work->call->target, decode_on_device(work));
}

rf_status rf_view_read_pixels(const rf_view_call *call, const rf_store *store, uint32_t index) {
    reading work = {.call = call, .store = store, .image = &store->images[index]};
    const rf_status status = decode(&work);
    rf_coder_free(work.coder);
    rf_buffer_free(&work.bytes);
    return status;
}
