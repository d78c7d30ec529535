/* WebP through libwebp with its default settings, which give Pillow's and OpenCV's values. */
#include "decoder.h"

#include "files/bytes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <webp/decode.h>
#include <webp/demux.h>

/* A chunk is a name, a length, and its data padded to an even length. The file is one, named RIFF,
 * whose data are "WEBP" and the others. */
enum { NAME_BYTES = 4, CHUNK_HEADER_BYTES = 8, FILE_HEADER_BYTES = 12 };

static uint64_t chunk_bytes(const uint8_t *chunk) {
    const uint64_t length = load_unsigned(chunk + NAME_BYTES, 4, false);
    return CHUNK_HEADER_BYTES + length + length % 2;
}

/* Fills in only what libwebp looks at for a header: the start of each chunk, and all of EXIF. */
static bool read_outline(FILE *file, uint8_t *bytes, size_t size, image_file *image) {
    enum { START_BYTES = 64 };
    if (!image_read_bytes(file, 0, MIN(size, START_BYTES), bytes, image))
        return false;
    for (size_t at = FILE_HEADER_BYTES; at + CHUNK_HEADER_BYTES <= size;
         at += chunk_bytes(bytes + at)) {
        uint8_t *chunk = bytes + at;
        if (!image_read_bytes(file, at, MIN(size - at, START_BYTES), chunk, image))
            return false;
        if (memcmp(chunk, "EXIF", NAME_BYTES) == 0 &&
            !image_read_bytes(file, at, MIN(size - at, chunk_bytes(chunk)), chunk, image))
            return false;
    }
    return true;
}

static bool check_status(image_file *image, VP8StatusCode status) {
    switch (status) {
    case VP8_STATUS_OK:
        return true;
    case VP8_STATUS_OUT_OF_MEMORY:
        return image_fail_for_memory();
    case VP8_STATUS_NOT_ENOUGH_DATA:
        return image_fail(image, "the WebP is truncated; copy it again");
    default:
        return image_fail(image, "the WebP is damaged; copy it again");
    }
}

/* This walks all chunks, so it also finds a file that ends early. */
static VP8StatusCode read_orientation(const WebPData *data, image_header *header) {
    WebPDemuxState state;
    WebPDemuxer *chunks = WebPDemuxPartial(data, &state);
    WebPChunkIterator exif;
    if (chunks && WebPDemuxGetChunk(chunks, "EXIF", 1, &exif)) {
        header->orientation = exif_orientation(exif.chunk.bytes, exif.chunk.size);
        WebPDemuxReleaseChunkIterator(&exif);
    }
    WebPDemuxDelete(chunks);
    if (state == WEBP_DEMUX_PARSE_ERROR)
        return VP8_STATUS_BITSTREAM_ERROR;
    return state == WEBP_DEMUX_DONE ? VP8_STATUS_OK : VP8_STATUS_NOT_ENOUGH_DATA;
}

static bool read_webp(const uint8_t *bytes, size_t size, image_extent extent, image_file *image) {
    enum { LOSSY = 1, WORKING_BYTES_PER_PIXEL = 5 }; /* lossless RGBA, and a plane of alpha */
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return image_fail(image, "libwebp is not the one of the build; rebuild packimages");
    if (!check_status(image, WebPGetFeatures(bytes, size, &config.input)))
        return false;
    if (config.input.has_animation)
        return image_fail(image, "the WebP is an animation; save each frame as an image");

    image_header *header = &image->header;
    *header = (image_header){
        .width = (uint32_t)config.input.width,
        .height = (uint32_t)config.input.height,
        .channels = config.input.has_alpha ? 4 : 3,
        .bits = 8,
        .lossy = config.input.format == LOSSY,
    };
    header->decoder_bytes =
        size + (uint64_t)header->width * header->height * WORKING_BYTES_PER_PIXEL;
    if (!check_status(image, read_orientation(&(WebPData){bytes, size}, header)) ||
        !image_prepare(image, extent))
        return false;
    if (extent == IMAGE_HEADER_ONLY)
        return true;

    config.output.colorspace = header->channels == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = (WebPRGBABuffer){image->pixels, (int)(header->width * header->channels),
                                            image_bytes(header)};
    return check_status(image, WebPDecode(bytes, size, &config));
}

bool decode_webp(FILE *file, image_extent extent, image_file *image) {
    uint64_t size;
    uint8_t riff[CHUNK_HEADER_BYTES];
    if (!image_measure_file(file, &size, image) ||
        !image_read_bytes(file, 0, sizeof riff, riff, image))
        return false;
    size = MIN(size, MAX(chunk_bytes(riff), FILE_HEADER_BYTES));
    uint8_t *bytes = calloc(size, 1);
    if (!bytes)
        return image_fail_for_memory();
    const bool read = extent == IMAGE_HEADER_ONLY ? read_outline(file, bytes, size, image)
                                                  : image_read_bytes(file, 0, size, bytes, image);
    const bool decoded = read && read_webp(bytes, size, extent, image);
    free(bytes);
    return decoded;
}
