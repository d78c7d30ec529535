/* Which layers a dataset is packed with, and whether they agree from image to image. */
#ifndef PACKIMAGES_CHECK_LAYERS_H
#define PACKIMAGES_CHECK_LAYERS_H

#include "dataset.h"

/* Applies the options to the layers that the format found, once the images are located. */
void choose_layers(dataset *set);

/* What the good frames have of one layer. */
typedef struct layer_tally {
    const layer_file *first;
    size_t count;
} layer_tally;

/* Returns the number of names, but stops at one more than a store can hold. */
size_t tally_layers(const dataset *set, layer_tally tallies[RF_MAX_LAYERS + 1]);

/* Once the frames are checked: a layer has one type and one number of channels in all of them. */
void check_layers_agree(dataset *set);

/* Warns of each layer that only some images have. */
void warn_of_partial_layers(const dataset *set);

#endif
