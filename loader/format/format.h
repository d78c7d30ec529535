/* The layout of a store on disk. docs/format.md says what each field means. */
#ifndef RF_FORMAT_FORMAT_H
#define RF_FORMAT_FORMAT_H

#include <assert.h>

#include "rayfeed.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "these structs are the bytes on disk");

#define RF_MAGIC "RAYFEED\x1a"
#define RF_MAGIC_BYTES 8
#define RF_FORMAT_VERSION 1

#define RF_TILE_SIDE 256
#define RF_TILE_PIXELS 65536
#define RF_LEVELS 6        /* strides 32, 16, 8, 4, 2 and 1 */
#define RF_COARSE_LEVELS 3 /* those that have a second copy in pages */
#define RF_COARSEST_STRIDE 32

#define RF_MAX_SECTIONS 64
#define RF_MAX_TILES (1 << 26)
#define RF_MAX_SLABS (1 << 28)
#define RF_MAX_POINT_BYTES ((uint64_t)1 << 34)

typedef struct rf_disk_header {
    char magic[RF_MAGIC_BYTES];
    uint32_t version;
    uint32_t section_count;
    uint64_t file_bytes;     /* the directory of sections ends the file */
    uint64_t directory_hash; /* also the store's id */
    uint64_t checksum;       /* of the fields above */
} rf_disk_header;

typedef enum rf_section_type {
    RF_SECTION_IMAGES,
    RF_SECTION_NAMES,
    RF_SECTION_TILES,
    RF_SECTION_PAGES,
    RF_SECTION_PAGE_TILES,
    RF_SECTION_SCENE,
    RF_SECTION_POINTS,
    RF_SECTION_WORLD,
    RF_SECTION_LAYERS,
    RF_SECTION_MAPS,
    RF_SECTION_SLABS,
    RF_SECTION_LAYER_PAGES,
    RF_SECTION_FLOATS,
    RF_SECTION_TYPES
} rf_section_type;

/* Every store starts its directory with these. A type that is added later may be missing. */
#define RF_BASE_SECTIONS (RF_SECTION_POINTS + 1)

/* A reader must refuse the store if it does not know a section with this flag. */
#define RF_SECTION_REQUIRED 1U

typedef struct rf_disk_section {
    uint32_t type, flags;
    uint64_t offset, bytes, raw_bytes;
    uint64_t hash; /* of the raw bytes */
} rf_disk_section;

/* Every sample is split into planes of one byte. An image has a subset of them. */
enum {
    RF_PLANE_GREEN, /* or grey */
    RF_PLANE_RED,
    RF_PLANE_BLUE,
    RF_PLANE_ALPHA,
    RF_PLANE_LOW,            /* the next bytes of those four, for u16 and f32 */
    RF_PLANE_DEPTH = 8,      /* two or four bytes, the lowest first */
    RF_PLANE_FLOAT = 12,     /* further bytes of colour and alpha, for f16 and f32 */
    RF_PLANE_FLOAT_LOW = 16, /* and the last, for f32 */
    RF_PLANES = 20
};

#define RF_IMAGE_HAS_TIME 1U
#define RF_IMAGE_HAS_NONFINITE 2U
#define RF_IMAGE_IS_PREMULTIPLIED 4U

typedef struct rf_disk_image {
    rf_camera camera;
    double depth_scale, near, far, time;
    uint64_t pixel_hash; /* seeds the levels' checksums, and sets where their lattice starts */
    uint64_t mask_hash;  /* seeds the checksums of the masks */
    uint64_t source_tag;
    uint32_t name_offset;
    uint32_t first_tile;
    uint32_t planes; /* a bit for each */
    uint16_t codec;  /* an rf_codec */
    uint8_t split;
    uint8_t flags;
} rf_disk_image;

/* Which pixels a stream takes. A tile's mask has one bitmap for each choice. */
typedef enum rf_coverage { RF_COVER_USABLE, RF_COVER_WITH_RAY, RF_COVERAGES } rf_coverage;

#define RF_BITMAP_BYTES (RF_TILE_PIXELS / 8)

/* A tile is its mask, if any pixel is left out, and then its levels. */
typedef struct rf_disk_tile {
    uint64_t offset;
    uint32_t image;
    uint32_t mask_bytes;
    uint32_t level_end[RF_LEVELS]; /* counted from `offset` */
    uint16_t count[RF_COVERAGES][RF_LEVELS];
} rf_disk_tile;

/* One level of a run of tiles in the page-tiles section. */
typedef struct rf_disk_page {
    uint64_t offset;
    uint64_t hash; /* of the raw bytes */
    uint32_t bytes;
    uint32_t level;
    uint32_t first, tile_count;
} rf_disk_page;

#define RF_SCENE_HAS_BOUNDS 1U
#define RF_SCENE_HAS_BACKGROUND 2U

typedef struct rf_disk_scene {
    double bounds_min[3], bounds_max[3], background[3];
    char source[32];
    uint64_t point_count;
    uint64_t flags;
} rf_disk_scene;

#define RF_WORLD_HAS_TO_ORIGINAL 1U
#define RF_MAX_WORLD_BYTES 65536

typedef struct rf_disk_world {
    uint32_t orientation; /* an rf_orientation */
    uint32_t flags;
    double to_original[3][4];
} rf_disk_world;

/* For each image whose colours are floats. */
typedef struct rf_disk_floats {
    uint32_t image, nonfinite_pixels;
} rf_disk_floats;

typedef struct rf_disk_layer {
    char name[RF_MAX_LAYER_NAME_BYTES + 1];
    uint32_t type; /* an rf_sample_type */
    uint32_t channels;
    uint32_t image_count;
    uint32_t first_page; /* in the table of layer pages */
} rf_disk_layer;

/* One image's array of a layer. map.h says how it is cut into slabs. */
typedef struct rf_disk_map {
    uint32_t image, layer;
    uint32_t width, height;
    uint64_t hash; /* seeds the checksums of the slabs */
    uint64_t source_tag;
    uint64_t first_slab;
} rf_disk_map;

typedef struct rf_disk_slab {
    uint64_t offset;
    uint32_t level_end[RF_LEVELS]; /* counted from `offset` */
} rf_disk_slab;

static_assert(sizeof(rf_disk_header) == 40 && sizeof(rf_disk_section) == 40 &&
                  sizeof(rf_disk_image) == 352 && sizeof(rf_disk_tile) == 64 &&
                  sizeof(rf_disk_page) == 32 && sizeof(rf_disk_scene) == 120 &&
                  sizeof(rf_disk_world) == 104 && sizeof(rf_disk_layer) == 80 &&
                  sizeof(rf_disk_map) == 40 && sizeof(rf_disk_slab) == 32,
              "no struct on disk has padding");

#endif
