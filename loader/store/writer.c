/* The public writer: images first, then pages, sections, their directory, and last the header. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/sized.h"
#include "format/chunk.h"
#include "store/coarse.h"
#include "store/encode_layer.h"
#include "store/floats.h"
#include "store/journal.h"
#include "store/layer_page.h"
#include "store/points.h"
#include "store/reuse.h"
#include "store/scene.h"

struct rf_writer {
    rf_partial file;
    uint32_t threads;
    uint32_t image_count, tile_count, planes;
    bool finished;
    rf_disk_scene scene;
    rf_buffer sections[RF_SECTION_TYPES];

    rf_spool spool;
    rf_journal journal;
    rf_buffer reusables;
    rf_buffer left_images, left_tiles; /* what an unfinished writer left */
    bool has_left_images;              /* until the journal is read: whether the file has bytes */
    rf_store *replaced;
    rf_buffer replaced_maps; /* by their tags */
};

static rf_status take_over_left_images(rf_writer *writer) {
    writer->has_left_images = lseek(writer->file.fd, 0, SEEK_END) != 0;
    RF_TRY(rf_journal_open(&writer->journal, writer->file.path, &writer->left_images,
                           &writer->left_tiles));
    writer->has_left_images = writer->left_images.length != 0;
    return rf_reusables_add(&writer->reusables, writer->file.fd,
                            (rf_disk_image *)writer->left_images.data,
                            writer->left_images.length / sizeof(rf_disk_image),
                            (rf_disk_tile *)writer->left_tiles.data);
}

/* A store that is missing or does not open has no images to reuse, and is replaced all the same. */
static rf_status take_over_replaced_store(rf_writer *writer) {
    const rf_status status = rf_store_open(writer->file.final_path, &writer->replaced);
    if (status != RF_OK)
        return status == RF_ERROR_MEMORY ? status : RF_OK;
    const rf_store *store = writer->replaced;
    RF_TRY(rf_index_maps_by_tag(store, &writer->replaced_maps));
    return rf_reusables_add(&writer->reusables, store->fd, store->images, store->image_count,
                            store->tiles);
}

/* Nothing can be reused afterwards. */
static void close_replaced_store(rf_writer *writer) {
    writer->reusables.length = writer->replaced_maps.length = 0;
    rf_store_close(writer->replaced);
    writer->replaced = NULL;
}

static rf_status start(rf_writer *writer, const char *path, const rf_writer_options *options) {
    const rf_disk_header blank = {0};
    const rf_points none = RF_INIT(rf_points);
    writer->threads = options->threads ? options->threads : rf_cpu_count();
    RF_TRY(rf_partial_open(&writer->file, path));
    if (options->resume)
        RF_TRY(take_over_left_images(writer));
    if (!writer->has_left_images)
        RF_TRY(rf_partial_empty(&writer->file));
    if (options->update)
        RF_TRY(take_over_replaced_store(writer));
    RF_TRY(rf_points_pack(&none, &writer->sections[RF_SECTION_POINTS]));
    return rf_partial_append(&writer->file, &blank, sizeof blank);
}

rf_status rf_writer_open(const char *path, const rf_writer_options *options, rf_writer **writer) {
    RF_REQUIRE(writer);
    *writer = NULL;
    RF_REQUIRE(path);
    rf_writer_options chosen;
    RF_TRY(RF_READ_STRUCT(rf_writer_options, &chosen, options));
    RF_TRY(rf_reserved_check(chosen.reserved, "rf_writer_options"));

    rf_writer *made = calloc(1, sizeof *made);
    if (!made)
        return RF_OUT_OF_MEMORY("a writer");
    const rf_status status = start(made, path, &chosen);
    if (status == RF_OK)
        *writer = made;
    else
        rf_writer_close(made);
    return status;
}

void rf_writer_close(rf_writer *writer) {
    if (!writer)
        return;
    const bool worth_keeping = writer->journal.length || writer->has_left_images;
    if (writer->file.owned && !worth_keeping)
        rf_journal_remove(&writer->journal);
    rf_journal_close(&writer->journal);
    rf_spool_close(&writer->spool);
    rf_partial_close(&writer->file, worth_keeping);
    rf_store_close(writer->replaced);
    rf_buffer_free(&writer->reusables);
    rf_buffer_free(&writer->replaced_maps);
    rf_buffer_free(&writer->left_images);
    rf_buffer_free(&writer->left_tiles);
    for (int type = 0; type < RF_SECTION_TYPES; type++)
        rf_buffer_free(&writer->sections[type]);
    free(writer);
}

static rf_status require_unfinished(const rf_writer *writer) {
    RF_REQUIRE(writer);
    if (writer->finished)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: the store is finished; open a new writer",
                       writer->file.final_path);
    return RF_OK;
}

rf_status rf_writer_append(rf_writer *writer, const rf_encoded_image *encoded) {
    RF_TRY(require_unfinished(writer));
    RF_REQUIRE(encoded);
    rf_buffer *images = &writer->sections[RF_SECTION_IMAGES];
    rf_buffer *names = &writer->sections[RF_SECTION_NAMES];
    rf_buffer *tiles = &writer->sections[RF_SECTION_TILES];
    const uint32_t tile_count = rf_image_tile_count(&encoded->record);
    const size_t name_bytes = strlen(encoded->name) + 1;
    if (writer->image_count == RF_MAX_IMAGES || writer->tile_count + tile_count > RF_MAX_TILES ||
        names->length + name_bytes > UINT32_MAX)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: a store holds at most %d images, %d tiles and 4 GiB of names; split "
                       "the capture",
                       writer->file.final_path, RF_MAX_IMAGES, RF_MAX_TILES);

    /* All that can fail comes before the tables grow, so a failed call leaves them as they were. */
    const uint64_t offset = writer->file.length;
    RF_TRY(rf_layer_tables_prepare(writer->sections, encoded));
    RF_TRY(rf_buffer_reserve(images, sizeof(rf_disk_image)));
    RF_TRY(rf_buffer_reserve(names, name_bytes));
    const rf_disk_floats floats = {writer->image_count, encoded->nonfinite_pixels};
    const size_t float_bytes = rf_has_float_color(&encoded->record) ? sizeof floats : 0;
    RF_TRY(rf_buffer_reserve(&writer->sections[RF_SECTION_FLOATS], float_bytes));
    RF_TRY(rf_buffer_reserve(tiles, tile_count * sizeof(rf_disk_tile)));
    rf_disk_image record = encoded->record;
    record.name_offset = (uint32_t)names->length;
    record.first_tile = writer->tile_count;
    rf_disk_tile *placed = (rf_disk_tile *)(tiles->data + tiles->length);
    for (uint32_t i = 0; i < tile_count; i++) {
        placed[i] = encoded->tiles[i];
        placed[i].offset += offset;
        placed[i].image = writer->image_count;
    }
    RF_TRY(rf_spool_write(&writer->spool, writer->file.path, &encoded->picks));
    RF_TRY(rf_partial_append(&writer->file, encoded->bytes.data, encoded->bytes.length));
    const rf_status noted = rf_journal_append(&writer->journal, &record, placed);
    if (noted != RF_OK) {
        writer->file.length = offset;
        return noted;
    }

    rf_spool_keep(&writer->spool, &encoded->picks);
    (void)rf_buffer_append(images, &record, sizeof record);
    (void)rf_buffer_append(names, encoded->name, name_bytes);
    (void)rf_buffer_append(&writer->sections[RF_SECTION_FLOATS], &floats, float_bytes);
    tiles->length += tile_count * sizeof *placed;
    rf_layer_tables_add(writer->sections, encoded, writer->image_count, offset);
    writer->image_count++;
    writer->tile_count += tile_count;
    writer->planes |= record.planes;
    return RF_OK;
}

rf_status rf_writer_add(rf_writer *writer, const rf_image *image, const rf_pixels *pixels) {
    rf_encoded_image *encoded;
    RF_TRY(rf_image_encode(image, pixels, &encoded));
    const rf_status status = rf_writer_append(writer, encoded);
    rf_encoded_image_free(encoded);
    return status;
}

rf_status rf_writer_reuse(const rf_writer *writer, const rf_image *image, const uint8_t *mask,
                          rf_encoded_image **encoded) {
    RF_REQUIRE(encoded);
    *encoded = NULL;
    RF_TRY(require_unfinished(writer));
    RF_REQUIRE(image);
    return rf_encode_by_reuse(&writer->reusables, image, mask, encoded);
}

rf_status rf_writer_reuse_layer(const rf_writer *writer, rf_encoded_image *encoded,
                                const rf_layer *layer, uint32_t *reused) {
    RF_REQUIRE(reused);
    *reused = 0;
    RF_TRY(require_unfinished(writer));
    return rf_encode_layer_by_reuse(writer->replaced, &writer->replaced_maps, encoded, layer,
                                    reused);
}

rf_status rf_writer_set_scene(rf_writer *writer, const rf_scene *scene) {
    RF_TRY(require_unfinished(writer));
    RF_REQUIRE(scene);
    rf_disk_scene record;
    rf_disk_world world;
    RF_TRY(rf_scene_pack(writer->file.final_path, scene, &record, &world));

    rf_buffer *section = &writer->sections[RF_SECTION_WORLD];
    RF_TRY(rf_buffer_reserve(section, sizeof world));
    section->length = 0;
    if (world.orientation || world.flags)
        (void)rf_buffer_append(section, &world, sizeof world);
    record.point_count = writer->scene.point_count;
    writer->scene = record;
    return RF_OK;
}

rf_status rf_writer_set_points(rf_writer *writer, const rf_points *points) {
    RF_TRY(require_unfinished(writer));
    RF_REQUIRE(points);
    rf_points given;
    RF_TRY(RF_READ_STRUCT(rf_points, &given, points));
    RF_TRY(rf_points_pack(&given, &writer->sections[RF_SECTION_POINTS]));
    writer->scene.point_count = given.count;
    return RF_OK;
}

static rf_status write_pages(rf_writer *writer) {
    rf_store store = {
        .path = writer->file.path,
        .fd = writer->file.fd,
        .images = (rf_disk_image *)writer->sections[RF_SECTION_IMAGES].data,
        .names = (char *)writer->sections[RF_SECTION_NAMES].data,
        .tiles = (rf_disk_tile *)writer->sections[RF_SECTION_TILES].data,
        .layers = (rf_disk_layer *)writer->sections[RF_SECTION_LAYERS].data,
        .maps = (rf_disk_map *)writer->sections[RF_SECTION_MAPS].data,
        .slabs = (rf_disk_slab *)writer->sections[RF_SECTION_SLABS].data,
        .image_count = writer->image_count,
        .tile_count = writer->tile_count,
        .layer_count = writer->sections[RF_SECTION_LAYERS].length / sizeof(rf_disk_layer),
        .map_count = writer->sections[RF_SECTION_MAPS].length / sizeof(rf_disk_map),
        .planes = writer->planes,
    };
    rf_buffer *pages = &writer->sections[RF_SECTION_PAGES];
    rf_buffer *page_tiles = &writer->sections[RF_SECTION_PAGE_TILES];
    rf_buffer *layer_pages = &writer->sections[RF_SECTION_LAYER_PAGES];
    pages->length = page_tiles->length = layer_pages->length = 0;
    RF_TRY(
        rf_coarse_write(&store, &writer->spool, writer->threads, &writer->file, pages, page_tiles));
    store.pages = (rf_disk_page *)pages->data;
    store.page_count = pages->length / sizeof *store.pages;
    return rf_layer_pages_write(&store, writer->threads, &writer->file, layer_pages);
}

/* Sections after the base ones are left out if they are empty. They are optional, but for that of
 * float images, whose further planes change what pages hold. */
static rf_status write_sections(rf_writer *writer, rf_disk_section directory[RF_SECTION_TYPES],
                                uint32_t *count) {
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    rf_buffer chunk = {0};
    rf_status status = zstd ? RF_OK : RF_OUT_OF_MEMORY("compression");
    for (uint32_t type = 0; status == RF_OK && type < RF_SECTION_TYPES; type++) {
        const rf_buffer *raw = &writer->sections[type];
        const uint32_t flags =
            type < RF_BASE_SECTIONS || type == RF_SECTION_FLOATS ? RF_SECTION_REQUIRED : 0;
        if (type >= RF_BASE_SECTIONS && raw->length == 0)
            continue;
        const uint64_t hash = rf_hash(raw->data, raw->length, 0);
        chunk.length = 0;
        status = rf_chunk_write(zstd, raw->data, &raw->length, 1, hash, &chunk);
        directory[(*count)++] =
            (rf_disk_section){type, flags, writer->file.length, chunk.length, raw->length, hash};
        if (status == RF_OK)
            status = rf_partial_append(&writer->file, chunk.data, chunk.length);
    }
    rf_buffer_free(&chunk);
    ZSTD_freeCCtx(zstd);
    return status;
}

static rf_status write_ending(rf_writer *writer) {
    rf_buffer *scene = &writer->sections[RF_SECTION_SCENE];
    rf_disk_section directory[RF_SECTION_TYPES];
    uint32_t section_count = 0;
    scene->length = 0;
    RF_TRY(rf_buffer_append(scene, &writer->scene, sizeof writer->scene));
    RF_TRY(write_pages(writer));
    RF_TRY(write_sections(writer, directory, &section_count));
    const size_t directory_bytes = section_count * sizeof *directory;
    RF_TRY(rf_partial_append(&writer->file, directory, directory_bytes));

    rf_disk_header header = {.version = RF_FORMAT_VERSION,
                             .section_count = section_count,
                             .file_bytes = writer->file.length,
                             .directory_hash = rf_hash(directory, directory_bytes, 0)};
    memcpy(header.magic, RF_MAGIC, sizeof header.magic);
    header.checksum = rf_hash(&header, offsetof(rf_disk_header, checksum), 0);
    RF_TRY(rf_file_write(writer->file.fd, writer->file.path, &header, sizeof header, 0));
    close_replaced_store(writer); /* SMB does not replace a file that is open */
    return rf_partial_commit(&writer->file);
}

rf_status rf_writer_finish(rf_writer *writer) {
    RF_TRY(require_unfinished(writer));
    const rf_buffer *section = &writer->sections[RF_SECTION_POINTS];
    rf_points points;
    if (writer->image_count == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: a store needs at least one image",
                       writer->file.final_path);
    if (!rf_points_unpack(section->data, section->length, writer->scene.point_count,
                          writer->image_count, &points))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: a point's track names an image past the %u that were added",
                       writer->file.final_path, writer->image_count);

    /* After a failure, such as a full disk, the call may be made again. */
    const uint64_t images_end = writer->file.length;
    const rf_status status = write_ending(writer);
    if (status == RF_OK) {
        rf_journal_remove(&writer->journal);
        rf_spool_close(&writer->spool);
    } else {
        writer->file.length = images_end;
    }
    writer->finished = status == RF_OK;
    return status;
}
