/* Which masks, silhouettes and depth maps a dataset is packed with. */
#ifndef PACKIMAGES_LAYERS_H
#define PACKIMAGES_LAYERS_H

#include "dataset.h"

/* Applies the options to the layers that the format found, once the images are located. */
void choose_layers(dataset *set);

#endif
