#include "pixels.h"

#include "files/input.h"

#include <xxhash.h>

/* Raise it whenever the same files would give other samples. */
enum { DECODER_VERSION = 2 };

/* Each block seeds the hash of the next. */
static bool hash_file(frame *view, const char *path, uint64_t *hash) {
    FILE *file = input_open(path);
    char block[1 << 16];
    for (size_t length; file && (length = fread(block, 1, sizeof block, file)) > 0;)
        *hash = XXH3_64bits_withSeed(block, length, *hash);
    return frame_finish_reading(view, path, file);
}

bool source_tag(const pack_options *options, frame *view, const frame_pixels *loaded,
                uint64_t *tag) {
    const companion *silhouette = &view->companions[COMPANION_SILHOUETTE],
                    *depth = &view->companions[COMPANION_DEPTH];
    const companion sources[] = {{.path = view->path, .header = view->header}, *silhouette, *depth};
    /* A JPEG file that the writer gets whole has other tags than one that is decoded for it. */
    uint64_t hash = DECODER_VERSION | (loaded->jpeg ? (uint64_t)RF_CODEC_JPEG << 32 : 0);
    for (size_t i = 0; i < CLI_COUNT(sources); i++) {
        if (!sources[i].path)
            continue;
        const uint8_t treatment[] = {(uint8_t)i, (uint8_t)options->downscale, sources[i].inverted,
                                     (uint8_t)turn_to_apply(options, &sources[i].header)};
        hash = XXH3_64bits_withSeed(treatment, sizeof treatment, hash);
        if (sources[i].unknown_value != 0)
            hash = XXH3_64bits_withSeed(&sources[i].unknown_value, sizeof(float), hash);
        if (i == 0 && loaded->jpeg)
            hash = XXH3_64bits_withSeed(loaded->jpeg, loaded->jpeg_bytes, hash);
        else if (!hash_file(view, sources[i].path, &hash))
            return false;
    }
    if (view->image.is_premultiplied)
        hash = XXH3_64bits_withSeed(&view->image.is_premultiplied, sizeof(uint32_t), hash);
    if (is_resized(options, view)) {
        const uint32_t resize[] = {view->image.camera.width, view->image.camera.height,
                                   options->resize.filter};
        hash = XXH3_64bits_withSeed(resize, sizeof resize, hash);
    }
    *tag = hash ? hash : 1;
    return true;
}

bool layer_source_tag(const pack_options *options, frame *view, const layer_file *layer,
                      uint64_t *tag) {
    const image_header image = header_as_turned(options, &view->header);
    const uint32_t treatment[] = {image.width, image.height, options->downscale, layer->axes,
                                  turn_to_apply(options, &layer->header)};
    uint64_t hash = XXH3_64bits_withSeed(treatment, sizeof treatment, DECODER_VERSION);
    if (!hash_file(view, layer->path, &hash))
        return false;
    *tag = hash ? hash : 1;
    return true;
}
