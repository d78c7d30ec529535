#include "store/encode_layer.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sized.h"
#include "store/layer_tile.h"
#include "store/layers.h"

#define COUNT_OF(buffer, type) ((buffer)->length / sizeof(type))

/* A layer that is being added to an encoded image. Its slabs' entries lie past the end of the
 * image's table until keep() commits them, so a failure changes nothing. */
typedef struct addition {
    rf_encoded_image *encoded;
    rf_disk_layer layer;
    rf_disk_map map;
    rf_map_shape shape;
    rf_disk_slab *slabs;
} addition;

static rf_status check_layer(const rf_encoded_image *encoded, const rf_layer *layer) {
    const rf_camera *image = &encoded->record.camera;
    const uint32_t count = COUNT_OF(&encoded->layers, rf_disk_layer);
    if ((uint32_t)layer->type >= RF_SAMPLE_TYPES)
        return RF_FAIL(RF_ERROR_ARGUMENT, "has the type %d; give an rf_sample_type",
                       (int)layer->type);
    if (layer->channels < 1 || layer->channels > RF_MAX_LAYER_CHANNELS)
        return RF_FAIL(RF_ERROR_ARGUMENT, "has %u channels; give 1 to %d", layer->channels,
                       RF_MAX_LAYER_CHANNELS);
    if (layer->width < 1 || layer->width > image->width || layer->height < 1 ||
        layer->height > image->height)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "is %ux%u, and the image %ux%u; give it at the image's size or a smaller one",
            layer->width, layer->height, image->width, image->height);
    if (rf_find_layer((const rf_disk_layer *)encoded->layers.data, count, layer->name) < count)
        return RF_FAIL(RF_ERROR_ARGUMENT, "is given twice; give each layer once");
    return RF_OK;
}

static rf_status begin(addition *work, rf_encoded_image *encoded, const rf_layer *given) {
    RF_REQUIRE(encoded);
    RF_REQUIRE(given);
    rf_layer layer;
    RF_TRY(RF_READ_STRUCT(rf_layer, &layer, given));
    RF_TRY(rf_reserved_check(layer.reserved, "rf_layer"));
    layer.name = layer.name ? layer.name : "";
    if (rf_layer_name_check(layer.name) != RF_OK)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: %s", encoded->name, rf_last_error());
    if (check_layer(encoded, &layer) != RF_OK)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: the layer \"%.80s\" %s", encoded->name, layer.name,
                       rf_last_error());

    *work = (addition){.encoded = encoded,
                       .layer = {.type = layer.type, .channels = layer.channels},
                       .map = {.width = layer.width,
                               .height = layer.height,
                               .source_tag = layer.source_tag,
                               .first_slab = COUNT_OF(&encoded->slabs, rf_disk_slab)}};
    memcpy(work->layer.name, layer.name, strlen(layer.name));
    work->shape = rf_map_shape_of(&work->layer, &work->map, &encoded->record.camera);
    RF_TRY(rf_buffer_reserve(&encoded->layers, sizeof work->layer));
    RF_TRY(rf_buffer_reserve(&encoded->maps, sizeof work->map));
    RF_TRY(
        rf_buffer_reserve(&encoded->slabs, rf_map_slab_count(&work->shape) * sizeof *work->slabs));
    work->slabs = (rf_disk_slab *)(encoded->slabs.data + encoded->slabs.length);
    return RF_OK;
}

static void keep(const addition *work) {
    rf_encoded_image *encoded = work->encoded;
    (void)rf_buffer_append(&encoded->layers, &work->layer, sizeof work->layer);
    (void)rf_buffer_append(&encoded->maps, &work->map, sizeof work->map);
    encoded->slabs.length += rf_map_slab_count(&work->shape) * sizeof *work->slabs;
}

/* ---- From samples --------------------------------------------------------------------------- */

rf_status rf_encoded_image_add_layer(rf_encoded_image *encoded, const rf_layer *layer,
                                     rf_layout layout, const void *samples) {
    addition work;
    RF_TRY(begin(&work, encoded, layer));
    RF_REQUIRE(samples);
    if ((uint32_t)layout > RF_CHANNELS_FIRST)
        return RF_FAIL(RF_ERROR_ARGUMENT, "layout is %d; give an rf_layout", (int)layout);
    const rf_map_shape *shape = &work.shape;
    work.map.hash = rf_hash(samples, (size_t)shape->width * shape->height * shape->pixel_bytes, 0);

    const size_t earlier_bytes = encoded->bytes.length;
    rf_coder *coder;
    rf_status status = rf_coder_create(RF_SLAB_CODER_PLANES, &coder);
    for (uint32_t i = 0; status == RF_OK && i < rf_map_slab_count(shape); i++) {
        const rf_slab slab = rf_slab_of(&encoded->record, &work.map, shape, i);
        rf_split_slab(shape, i, layout, samples, rf_slab_planes(coder, RF_LEVELS - 1));
        status = rf_slab_encode(coder, &slab, &work.slabs[i], &encoded->bytes);
    }
    rf_coder_free(coder);
    if (status == RF_OK)
        keep(&work);
    else
        encoded->bytes.length = earlier_bytes;
    return status;
}

/* ---- From an earlier store ------------------------------------------------------------------ */

typedef struct tagged_map {
    uint64_t source_tag, pixel_hash;
    const rf_disk_map *record;
} tagged_map;

static int by_tags(const void *a, const void *b) {
    const tagged_map *first = a, *second = b;
    if (first->source_tag != second->source_tag)
        return first->source_tag < second->source_tag ? -1 : 1;
    return (first->pixel_hash > second->pixel_hash) - (first->pixel_hash < second->pixel_hash);
}

rf_status rf_index_maps_by_tag(const rf_store *store, rf_buffer *by_tag) {
    for (uint32_t i = 0; i < store->map_count; i++) {
        const rf_disk_map *record = &store->maps[i];
        const tagged_map entry = {record->source_tag, store->images[record->image].pixel_hash,
                                  record};
        if (record->source_tag)
            RF_TRY(rf_buffer_append(by_tag, &entry, sizeof entry));
    }
    if (by_tag->length)
        qsort(by_tag->data, COUNT_OF(by_tag, tagged_map), sizeof(tagged_map), by_tags);
    return RF_OK;
}

static bool suits(const rf_map *old, const addition *work) {
    const rf_disk_layer *layer = &old->store->layers[old->record->layer];
    return layer->type == work->layer.type && layer->channels == work->layer.channels &&
           memcmp(&old->shape, &work->shape, sizeof work->shape) == 0;
}

/* A map that cannot be read, or is damaged, is not copied, and that is no failure. */
static rf_status copy_map(const rf_map *old, addition *work, uint32_t *copied) {
    rf_buffer *out = &work->encoded->bytes;
    const uint64_t bytes = rf_map_stored_bytes(old), start = old->slabs->offset;
    RF_TRY(rf_buffer_reserve(out, bytes));
    if (rf_file_read(old->store->fd, "", out->data + out->length, bytes, start) != RF_OK)
        return RF_OK;
    for (uint32_t i = 0; i < rf_map_slab_count(&old->shape); i++) {
        const rf_slab slab = rf_map_slab(old, i);
        work->slabs[i] = old->slabs[i];
        work->slabs[i].offset += out->length - start;
        if (!rf_slab_is_whole(&slab, &work->slabs[i], out->data + work->slabs[i].offset))
            return RF_OK;
    }
    out->length += bytes;
    work->map.hash = old->record->hash;
    keep(work);
    *copied = 1;
    return RF_OK;
}

rf_status rf_encode_layer_by_reuse(const rf_store *store, const rf_buffer *by_tag,
                                   rf_encoded_image *encoded, const rf_layer *layer,
                                   uint32_t *reused) {
    addition work;
    RF_TRY(begin(&work, encoded, layer));
    const size_t count = COUNT_OF(by_tag, tagged_map);
    const tagged_map wanted = {work.map.source_tag, encoded->record.pixel_hash, NULL};
    const tagged_map *all = (const tagged_map *)by_tag->data;
    const tagged_map *found = count ? bsearch(&wanted, all, count, sizeof *all, by_tags) : NULL;
    if (!found)
        return RF_OK;
    while (found > all && by_tags(found - 1, &wanted) == 0)
        found--;
    for (; !*reused && found < all + count && by_tags(found, &wanted) == 0; found++) {
        const rf_map old = rf_map_of(store, found->record);
        if (suits(&old, &work))
            RF_TRY(copy_map(&old, &work, reused));
    }
    return RF_OK;
}

/* ---- Into the writer's tables --------------------------------------------------------------- */

rf_status rf_layer_tables_prepare(rf_buffer sections[RF_SECTION_TYPES],
                                  const rf_encoded_image *encoded) {
    const rf_disk_layer *known = (const rf_disk_layer *)sections[RF_SECTION_LAYERS].data;
    const uint32_t known_count = COUNT_OF(&sections[RF_SECTION_LAYERS], rf_disk_layer);
    if (encoded->layers.length == 0)
        return RF_OK;
    for (uint32_t i = 0, count = known_count; i < COUNT_OF(&encoded->layers, rf_disk_layer); i++) {
        const rf_disk_layer *its = (const rf_disk_layer *)encoded->layers.data + i;
        const uint32_t number = rf_find_layer(known, known_count, its->name);
        if (number == known_count && ++count > RF_MAX_LAYERS)
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "%s: the layer \"%s\" is one too many; a store holds at most %d",
                           encoded->name, its->name, RF_MAX_LAYERS);
        if (number < known_count &&
            (known[number].type != its->type || known[number].channels != its->channels))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "%s: the layer \"%s\" is %u x %s, and in earlier images %u x %s; give "
                           "it the same channels and type in all",
                           encoded->name, its->name, its->channels, rf_sample_name(its->type),
                           known[number].channels, rf_sample_name(known[number].type));
    }
    if ((sections[RF_SECTION_SLABS].length + encoded->slabs.length) / sizeof(rf_disk_slab) >
        RF_MAX_SLABS)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: a store's layers hold at most %d slabs of 256 KiB; split the capture",
                       encoded->name, RF_MAX_SLABS);
    RF_TRY(rf_buffer_reserve(&sections[RF_SECTION_LAYERS], encoded->layers.length));
    RF_TRY(rf_buffer_reserve(&sections[RF_SECTION_MAPS], encoded->maps.length));
    return rf_buffer_reserve(&sections[RF_SECTION_SLABS], encoded->slabs.length);
}

void rf_layer_tables_add(rf_buffer sections[RF_SECTION_TYPES], const rf_encoded_image *encoded,
                         uint32_t image, uint64_t offset) {
    rf_buffer *layers = &sections[RF_SECTION_LAYERS], *slabs = &sections[RF_SECTION_SLABS];
    for (size_t i = 0; i < COUNT_OF(&encoded->maps, rf_disk_map); i++) {
        const rf_disk_layer *its = (const rf_disk_layer *)encoded->layers.data + i;
        rf_disk_layer *known = (rf_disk_layer *)layers->data;
        rf_disk_map map = ((const rf_disk_map *)encoded->maps.data)[i];
        map.image = image;
        map.layer = rf_find_layer(known, COUNT_OF(layers, rf_disk_layer), its->name);
        map.first_slab += COUNT_OF(slabs, rf_disk_slab);
        if (map.layer == COUNT_OF(layers, rf_disk_layer))
            (void)rf_buffer_append(layers, its, sizeof *its);
        known[map.layer].image_count++;
        (void)rf_buffer_append(&sections[RF_SECTION_MAPS], &map, sizeof map);
    }
    for (size_t i = 0; i < COUNT_OF(&encoded->slabs, rf_disk_slab); i++) {
        rf_disk_slab slab = ((const rf_disk_slab *)encoded->slabs.data)[i];
        slab.offset += offset;
        (void)rf_buffer_append(slabs, &slab, sizeof slab);
    }
}
