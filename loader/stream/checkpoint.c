/* Saves a stream's position, and goes back to it. docs/format.md says what each field means. */
#include <inttypes.h>

#include "stream/stream.h"

#define MAGIC "RFCP"

typedef struct checkpoint_fields {
    char magic[4];
    uint32_t order_version;
    uint64_t pixels_id, selection_hash, seed, position;
    uint32_t rank, world_size, segment_items, reserved;
    uint64_t checksum; /* of the fields above */
} checkpoint_fields;

static_assert(sizeof(checkpoint_fields) == sizeof(rf_checkpoint), "a checkpoint has no padding");

static uint64_t checksum_of(const checkpoint_fields *fields) {
    return rf_hash(fields, offsetof(checkpoint_fields, checksum), 0);
}

rf_status rf_stream_save(const rf_stream *stream, rf_checkpoint *checkpoint) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(checkpoint);
    const rf_order_key *key = &stream->blueprint.order.key;
    checkpoint_fields fields = {
        .order_version = key->version,
        .pixels_id = stream->store->pixels_id,
        .selection_hash = stream->blueprint.selection.hash,
        .seed = key->seed,
        .position = stream->position,
        .rank = key->rank,
        .world_size = key->world_size,
        .segment_items = key->segment_items,
    };
    memcpy(fields.magic, MAGIC, sizeof fields.magic);
    fields.checksum = checksum_of(&fields);
    memcpy(checkpoint, &fields, sizeof fields);
    return RF_OK;
}

static bool has_known_order(const checkpoint_fields *fields) {
    return fields->order_version >= RF_FIRST_ORDER && fields->order_version <= RF_LATEST_ORDER;
}

/* A later version may give the other fields new meanings. */
static bool is_sound(const checkpoint_fields *fields) {
    return memcmp(fields->magic, MAGIC, sizeof fields->magic) == 0 &&
           fields->checksum == checksum_of(fields) &&
           (!has_known_order(fields) ||
            (fields->rank < fields->world_size && fields->segment_items > 0 &&
             fields->segment_items <= RF_MAX_SEGMENT_RAYS));
}

static rf_status check_origin(const rf_stream *stream, const checkpoint_fields *fields) {
    const char *path = stream->store->path;
    if (!is_sound(fields))
        return RF_FAIL(RF_ERROR_DAMAGED,
                       "%s: the checkpoint is damaged; give the 64 bytes from rf_stream_save",
                       path);
    if (!has_known_order(fields))
        return RF_FAIL(
            RF_ERROR_UNSUPPORTED,
            "%s: the checkpoint has order version %u, which rayfeed %s lacks; upgrade it", path,
            fields->order_version, rf_version());
    if (fields->pixels_id != stream->store->pixels_id)
        return RF_FAIL(RF_ERROR_MISMATCH,
                       "%s: the checkpoint was saved from another store, with other pixels, masks "
                       "or splits; open that one, or seek to ray %" PRIu64,
                       path, fields->position);
    if (fields->selection_hash != stream->blueprint.selection.hash)
        return RF_FAIL(
            RF_ERROR_MISMATCH,
            "%s: the checkpoint was saved with other images, another region, another use of the "
            "masks, or for another kind of batch; open the stream as it was then",
            path);
    return RF_OK;
}

static rf_order_key key_of(const checkpoint_fields *fields) {
    return (rf_order_key){fields->seed, fields->rank, fields->world_size, fields->segment_items,
                          fields->order_version};
}

/* The saved order, if this stream can go on with it. */
static rf_status exact_order(const rf_stream *stream, const checkpoint_fields *fields,
                             rf_order *order) {
    const rf_blueprint *blueprint = &stream->blueprint;
    const rf_order_key key = key_of(fields);
    if (key.rank != blueprint->order.key.rank || key.world_size != blueprint->order.key.world_size)
        return RF_FAIL(
            RF_ERROR_MISMATCH,
            "%s: the checkpoint is of rank %u in a world size of %u, and this is rank %u "
            "of %u; give each rank its own, or restore with RF_RESTORE_APPROXIMATE",
            stream->store->path, key.rank, key.world_size, blueprint->order.key.rank,
            blueprint->order.key.world_size);
    if (rf_share_of(&blueprint->selection, key.version, key.rank, key.world_size) == 0)
        return RF_FAIL(RF_ERROR_MISMATCH,
                       "%s: the checkpoint's order leaves this rank nothing; use fewer ranks",
                       stream->store->path);
    rf_kind_of(stream)->init_order(order, &blueprint->selection, &key);
    const uint64_t needed = rf_budget_for(blueprint, order->ring_items);
    if (!rf_blueprint_has_room(blueprint, order->ring_items) &&
        needed > blueprint->max_budget_bytes)
        return RF_FAIL(RF_ERROR_BUDGET,
                       "%s: the checkpoint needs a budget of %" PRIu64 " MiB; open the stream with "
                       "that, or restore with RF_RESTORE_APPROXIMATE",
                       stream->store->path, needed / RF_MIB);
    return RF_OK;
}

static rf_status restore(rf_stream *stream, const checkpoint_fields *fields, bool approximate) {
    rf_order order;
    rf_status status = exact_order(stream, fields, &order);
    if (status == RF_OK) {
        status = rf_stream_restart(stream, &order, fields->position);
        if (status != RF_ERROR_MEMORY ||
            rf_blueprint_has_room(&stream->blueprint, order.ring_items))
            return status;
    }
    if (!approximate)
        return status;
    rf_order_key key = stream->blueprint.order.key;
    key.seed = fields->seed;
    rf_kind_of(stream)->init_order(&order, &stream->blueprint.selection, &key);
    const rf_order_key saved_key = key_of(fields);
    rf_order saved;
    rf_order_init(&saved, order.selection, &saved_key);
    return rf_stream_restart(stream, &order,
                             rf_matching_position(&order, &saved, fields->position));
}

rf_status rf_stream_restore(rf_stream *stream, const rf_checkpoint *checkpoint, uint32_t flags) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(checkpoint);
    if (flags & ~RF_RESTORE_APPROXIMATE)
        return RF_FAIL(RF_ERROR_UNSUPPORTED,
                       "the flags %#x include one that rayfeed %s lacks; upgrade the library",
                       flags, rf_version());
    checkpoint_fields fields;
    memcpy(&fields, checkpoint, sizeof fields);
    RF_TRY(check_origin(stream, &fields));
    RF_RETURN_ON_TARGET(&stream->ring.target,
                        restore(stream, &fields, flags & RF_RESTORE_APPROXIMATE));
}
