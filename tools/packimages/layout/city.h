/* MatrixCity has its images in CITY/VIEW/SPLIT/BLOCK. Its depth, normals and points are downloads
 * of their own, in folders such as CITY_depth. */
#ifndef PACKIMAGES_CITY_H
#define PACKIMAGES_CITY_H

#include "advice.h"

/* These take the folder of a block's images. The caller frees the paths. */

/* Whether it is in a folder train, train_dense or test. */
bool is_in_split_folder(const char *images);

/* The folder under `maps` that has the block's maps of a kind, "depth" or "normal"; or NULL. `maps`
 * may stand for the city, the view or the split. */
char *find_block_maps(const char *maps, const char *images, const char *kind);

/* The block's depth maps, if they lie where the download puts them; or NULL. */
char *find_block_depth(const char *images);

void name_unused_city_folders(adviser *advice);

#endif
