/* Which masks, silhouettes and depth maps a dataset is packed with. */
#ifndef PACKIMAGES_COMPANIONS_H
#define PACKIMAGES_COMPANIONS_H

#include "dataset.h"

/* Applies the options to the companions that the format found, once the images are located. */
void choose_companions(dataset *set);

#endif
