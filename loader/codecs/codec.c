#include "codecs/codec.h"

#include "codecs/jpeg/jpeg.h"
#include "codecs/levels/levels.h"

const rf_tile_codec *rf_codec_of(const rf_disk_image *image) {
    switch (image->codec) {
    case RF_CODEC_LEVELS:
        return &rf_levels_codec;
    case RF_CODEC_JPEG:
        return &rf_jpeg_codec;
    default:
        return NULL;
    }
}

bool rf_image_is_decodable(const rf_disk_image *image) {
    const rf_tile_codec *codec = rf_codec_of(image);
    return codec && codec->takes_planes(image->planes);
}
