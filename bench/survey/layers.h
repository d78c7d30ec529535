/* Layers for the views of a survey. */
#ifndef RAYFEED_SURVEY_LAYERS_H
#define RAYFEED_SURVEY_LAYERS_H

#include "terrain.h"

#include <rayfeed.h>

/* Adds "normal", the ground's normal in the world as 3 x u8, and "label", its kind of cover. */
rf_status add_ground_layers(rf_encoded_image *encoded, const terrain *land,
                            const rf_camera *camera);

/* Adds "feature": so many f16 channels at 480x360, or less for a smaller view. Each is a wave with
 * noise on top, which compresses as little as the maps of a neural network do. */
rf_status add_feature_layer(rf_encoded_image *encoded, const rf_camera *camera, uint32_t channels,
                            uint64_t seed);

uint64_t feature_layer_bytes(uint32_t width, uint32_t height, uint32_t channels);

#endif
