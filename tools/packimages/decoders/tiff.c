/* A TIFF's first image or a layer's pages, through libtiff's strips and tiles. Its RGBA interface
 * would drop to 8 bits and premultiply. */
#include "tiff_deflate.h"
#include "tiff_file.h"
#include "tiff_samples.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <tiffio.h>

typedef struct tiff_reader {
    TIFF *tiff;
    image_file *image;
    tiff_layout layout;
    uint32_t chunk_width, chunk_height; /* of a strip or tile */
    size_t chunk_bytes;
    bool decoding, damaged;
    bool extra_sample_untagged;
    char cause[200];
} tiff_reader;

/* Before libtiff 4.5, handlers serve the whole process and take no context. */
static _Thread_local tiff_reader *current_reader;

static void on_error(const char *module, const char *format, va_list arguments) {
    (void)module;
    tiff_reader *reader = current_reader;
    if (!reader->damaged)
        vsnprintf(reader->cause, sizeof reader->cause, format, arguments);
    reader->damaged |= reader->decoding;
}

/* The JPEG and fax decoders only warn when they make up pixels. */
static void on_warning(const char *module, const char *format, va_list arguments) {
    static const char *const harmless[] = {"Old-style LZW", "exceeds expected", "progressive mode"};
    tiff_reader *reader = current_reader;
    if (!reader->decoding) {
        reader->extra_sample_untagged |= strstr(format, "as ExtraSamples") != NULL;
        return;
    }
    for (size_t i = 0; i < CLI_COUNT(harmless); i++)
        if (strstr(format, harmless[i]))
            return;
    on_error(module, format, arguments);
}

static void install_handlers(void) {
    TIFFSetErrorHandler(on_error);
    TIFFSetWarningHandler(on_warning);
}

static bool fail_as_damaged(const tiff_reader *reader) {
    return image_fail(reader->image, "the TIFF is truncated or damaged (%s); copy it again",
                      reader->cause[0] ? reader->cause : "its sizes do not add up");
}

static uint16_t short_field(TIFF *tiff, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static uint32_t long_field(TIFF *tiff, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

/* Raw files mostly start with a preview, which would decode without complaint. */
static bool is_camera_raw(TIFF *tiff) {
    const uint8_t *dng_version;
    return TIFFGetField(tiff, TIFFTAG_DNGVERSION, &dng_version) ||
           (long_field(tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) ||
           short_field(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_CFA;
}

/* The bits that the samples are kept in, or 0 if they are of no supported kind. */
static uint32_t stored_bits(const tiff_layout *layout) {
    const uint16_t bits = layout->bits;
    if (layout->sample_format == SAMPLEFORMAT_IEEEFP)
        return bits == 16 ? 16 : bits == 32 || bits == 64 ? 32 : 0;
    if (layout->sample_format == SAMPLEFORMAT_INT)
        return bits == 8 || bits == 16 || bits == 32 || bits == 64 ? 32 : 0;
    if (layout->sample_format != SAMPLEFORMAT_UINT)
        return 0;
    if (bits == 1 || bits == 2 || bits == 4)
        return 8;
    return bits == 8 || bits == 16 ? bits : bits == 32 || bits == 64 ? 32 : 0;
}

static sample_kind stored_kind(const tiff_layout *layout) {
    if (layout->sample_format == SAMPLEFORMAT_IEEEFP)
        return layout->bits == 64 ? SAMPLES_DOUBLE : SAMPLES_FLOAT;
    return stored_bits(layout) == 32 ? SAMPLES_WIDE_INTEGER : SAMPLES_UNSIGNED;
}

/* Entries should have 16 bits, but some writers give them 8. */
static bool read_palette(TIFF *tiff, tiff_layout *layout) {
    const uint16_t *map[3];
    if (stored_bits(layout) != 8 || !TIFFGetField(tiff, TIFFTAG_COLORMAP, map, map + 1, map + 2))
        return false;
    const size_t entries = (size_t)1 << layout->bits;
    int shift = 0;
    for (size_t i = 0; i < 3 * entries; i++)
        shift = map[i % 3][i / 3] > UINT8_MAX ? 8 : shift;
    for (size_t i = 0; i < 3 * entries; i++)
        layout->palette[i / 3][i % 3] = (uint8_t)(map[i % 3][i / 3] >> shift);
    return true;
}

/* Returns how many samples make a colour, or 0 for a colour space that is not supported. */
static uint16_t choose_colors(TIFF *tiff, tiff_layout *layout) {
    switch (layout->photometric) {
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_MINISWHITE:
        return 1;
    case PHOTOMETRIC_PALETTE:
        return read_palette(tiff, layout) ? 1 : 0;
    case PHOTOMETRIC_RGB:
        return 3;
    case PHOTOMETRIC_YCBCR:
        if (layout->planar || short_field(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_JPEG)
            return 0;
        return TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) ? 3 : 0;
    default:
        return 0;
    }
}

static bool read_layout(tiff_reader *reader) {
    TIFF *tiff = reader->tiff;
    tiff_layout *layout = &reader->layout;
    *layout = (tiff_layout){
        .photometric = short_field(tiff, TIFFTAG_PHOTOMETRIC),
        .sample_format = short_field(tiff, TIFFTAG_SAMPLEFORMAT),
        .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE),
        .samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
        .planar = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
    };
    layout->colors = choose_colors(tiff, layout);
    /* A layer's samples are all plain numbers, whatever the file calls them. */
    if (reader->image->role == IMAGE_LAYER &&
        (layout->colors || layout->photometric != PHOTOMETRIC_YCBCR)) {
        layout->photometric = PHOTOMETRIC_MINISBLACK;
        layout->colors = layout->samples;
    }
    if (!layout->colors || layout->samples < layout->colors || layout->samples > layout->colors + 1)
        return image_fail(reader->image, "the TIFF is neither grey nor RGB, with or without alpha; "
                                         "convert it to one of those");
    if (!stored_bits(layout))
        return image_fail(reader->image,
                          "the TIFF's samples of %u bits are of an unsupported kind; convert them "
                          "to integers of 8 or 16 bits, or to floats of 32",
                          layout->bits);

    /* OpenCV writes alpha with no tag. A sample that is tagged as unspecified is not alpha. */
    uint16_t extra_count = 0;
    const uint16_t *extra = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extra);
    layout->has_alpha =
        layout->samples > layout->colors &&
        (!extra_count || reader->extra_sample_untagged || extra[0] != EXTRASAMPLE_UNSPECIFIED);
    layout->premultiplied = layout->has_alpha && extra_count && extra[0] == EXTRASAMPLE_ASSOCALPHA;
    return true;
}

static bool measure_chunks(tiff_reader *reader, uint64_t file_bytes) {
    static const uint64_t tile_slack_bytes = 256 << 20;
    TIFF *tiff = reader->tiff;
    image_header *header = &reader->image->header;
    const bool tiled = TIFFIsTiled(tiff);
    reader->chunk_width = tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : header->width;
    reader->chunk_height = long_field(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
    reader->chunk_bytes = tiled ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    if (!reader->chunk_bytes || reader->chunk_bytes > 2 * image_bytes(header) + tile_slack_bytes)
        return fail_as_damaged(reader);

    uint64_t largest = 0;
    const uint32_t count = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t bytes = TIFFGetStrileByteCount(tiff, i);
        if (!bytes || bytes > file_bytes || TIFFGetStrileOffset(tiff, i) > file_bytes - bytes)
            return image_fail(reader->image, "the TIFF is truncated; copy it again");
        largest = bytes > largest ? bytes : largest;
    }
    header->decoder_bytes = 2 * (reader->chunk_bytes + largest);
    return true;
}

static bool read_header(tiff_reader *reader, uint64_t file_bytes) {
    TIFF *tiff = reader->tiff;
    if (is_camera_raw(tiff))
        return image_fail(reader->image, REFUSAL_OF_RAW);
    const uint16_t compression = short_field(tiff, TIFFTAG_COMPRESSION);
    if (compression == COMPRESSION_OJPEG || !TIFFIsCODECConfigured(compression))
        return image_fail(
            reader->image,
            "TIFF compression number %u is not supported; save it with LZW or Deflate",
            compression);
    if (!read_layout(reader))
        return false;
    const tiff_layout *layout = &reader->layout;
    const uint32_t colors = layout->photometric == PHOTOMETRIC_PALETTE ? 3 : layout->colors;
    reader->image->header = (image_header){
        .width = long_field(tiff, TIFFTAG_IMAGEWIDTH),
        .height = long_field(tiff, TIFFTAG_IMAGELENGTH),
        .channels = colors + layout->has_alpha,
        .bits = stored_bits(layout),
        .kind = stored_kind(layout),
        .premultiplied = layout->premultiplied && stored_kind(layout) != SAMPLES_UNSIGNED,
        .orientation = known_orientation(short_field(tiff, TIFFTAG_ORIENTATION)),
        .lossy = compression == COMPRESSION_JPEG,
    };
    return image_prepare(reader->image, IMAGE_HEADER_ONLY) && measure_chunks(reader, file_bytes);
}

static bool read_chunk(tiff_reader *reader, uint8_t *chunk, uint32_t x, uint32_t y,
                       uint16_t plane) {
    TIFF *tiff = reader->tiff;
    const image_header *header = &reader->image->header;
    const bool tiled = TIFFIsTiled(tiff);
    const size_t row_bytes = tiled ? TIFFTileRowSize64(tiff) : TIFFScanlineSize64(tiff);
    const size_t rows = MIN(reader->chunk_height, header->height - y);
    const uint32_t index =
        tiled ? TIFFComputeTile(tiff, x, y, 0, plane) : TIFFComputeStrip(tiff, y, plane);
    if (!tiff_check_deflated(tiff, index, tiled ? reader->chunk_bytes : rows * row_bytes))
        return image_fail(
            reader->image,
            "the TIFF is damaged (its deflated data fail their check); copy it again");
    const tmsize_t got =
        (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index, chunk, -1);
    if (got < (tmsize_t)(rows * row_bytes) || reader->damaged)
        return fail_as_damaged(reader);
    for (size_t i = 0; i < rows; i++) {
        const tiff_row row = {chunk + i * row_bytes, (y + i) * header->width + x,
                              MIN(reader->chunk_width, header->width - x), plane};
        tiff_store_row(&reader->layout, row, reader->image);
    }
    return true;
}

static bool read_pixels(tiff_reader *reader) {
    const image_header *header = &reader->image->header;
    const uint16_t planes = reader->layout.planar ? reader->layout.samples : 1;
    uint8_t *chunk = malloc(reader->chunk_bytes);
    bool read = chunk || image_fail_for_memory();
    reader->decoding = true;
    for (uint16_t plane = 0; plane < planes; plane++)
        for (size_t y = 0; y < header->height; y += reader->chunk_height)
            for (size_t x = 0; read && x < header->width; x += reader->chunk_width)
                read = read_chunk(reader, chunk, (uint32_t)x, (uint32_t)y, plane);
    free(chunk);
    if (read && reader->layout.premultiplied && header->kind == SAMPLES_UNSIGNED)
        tiff_divide_by_alpha(reader->image);
    return read;
}

/* Moves to the next directory. Returns whether it is a further page, not a thumbnail or mask. */
static bool turn_page(tiff_reader *reader) {
    reader->decoding = false;
    return !TIFFLastDirectory(reader->tiff) && TIFFReadDirectory(reader->tiff) &&
           !(long_field(reader->tiff, TIFFTAG_SUBFILETYPE) &
             (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

static bool read_further_page(tiff_reader *reader, uint64_t file_bytes, const image_header *first) {
    const image_header *page = &reader->image->header;
    if (!read_header(reader, file_bytes))
        return false;
    if (first->channels == 1 && page->channels == 1 && page->width == first->width &&
        page->height == first->height && page->bits == first->bits && page->kind == first->kind)
        return true;
    return image_fail(reader->image, "the TIFF has several pages, which do not make one array of "
                                     "three axes; save the right one alone");
}

/* tifffile saves an array of three axes as a page for each index of the first. */
static bool read_pages(tiff_reader *reader, uint64_t file_bytes, image_extent extent) {
    image_file *image = reader->image;
    const image_header first = image->header;
    image_header whole = first;
    uint32_t pages = 1;
    for (; pages <= RF_MAX_IMAGE_SIDE && turn_page(reader); pages++)
        if (!read_further_page(reader, file_bytes, &first))
            return false;
    if (reader->cause[0])
        return fail_as_damaged(reader);
    if (pages > 1) {
        whole.height = pages, whole.width = first.height, whole.channels = first.width;
        whole.channels_may_be_first = true;
        whole.orientation = 0; /* an array has none */
    }
    image->header = whole;
    bool read = image_prepare(image, extent);
    uint8_t *pixels = image->pixels;
    for (uint32_t page = 0; read && extent == IMAGE_WITH_PIXELS && page < pages; page++) {
        image->pixels = pixels + page * image_bytes(&first);
        if (page ? !turn_page(reader) : !TIFFSetDirectory(reader->tiff, 0))
            read = fail_as_damaged(reader);
        else
            read = (page ? read_further_page(reader, file_bytes, &first)
                         : read_header(reader, file_bytes)) &&
                   read_pixels(reader);
    }
    image->pixels = pixels;
    image->header = whole;
    return read;
}

bool decode_tiff(FILE *file, image_extent extent, image_file *image) {
    static pthread_once_t handlers_installed = PTHREAD_ONCE_INIT;
    pthread_once(&handlers_installed, install_handlers);
    uint64_t file_bytes;
    if (!image_measure_file(file, &file_bytes, image))
        return false;
    tiff_reader reader = {.image = image};
    current_reader = &reader;

    reader.tiff = tiff_open_file(file);
    bool decoded = reader.tiff ? read_header(&reader, file_bytes) : fail_as_damaged(&reader);
    if (decoded && image->role == IMAGE_LAYER && !TIFFLastDirectory(reader.tiff))
        decoded = read_pages(&reader, file_bytes, extent);
    else if (decoded && extent == IMAGE_WITH_PIXELS)
        decoded = image_prepare(image, extent) && read_pixels(&reader);
    if (reader.tiff)
        TIFFClose(reader.tiff);
    current_reader = NULL;
    return decoded;
}
