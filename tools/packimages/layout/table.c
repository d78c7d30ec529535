#include "table.h"

#include "cli.h"

const layout layouts[] = {
    /* ScanNet++ */
    {"dslr", "nerfstudio/transforms.json", "resized_images", "resized_anon_masks", "*_masks"},
    {"dslr", "nerfstudio/transforms_undistorted.json", "resized_undistorted_images",
     "resized_undistorted_masks", "*_masks"},
    {"dslr", "colmap", "resized_images", "resized_anon_masks", "*_masks"},
    /* DL3DV's benchmark, which has the same scene undistorted in gaussian_splat */
    {NULL, "nerfstudio", "nerfstudio/images", NULL, NULL},
    /* What ScanNet++'s toolkit writes when it undistorts a scene */
    {NULL, "nerfstudio/transforms.json", "images", "masks", NULL},
    /* Hierarchical 3DGS */
    {"camera_calibration", "aligned", "rectified/images", "rectified/masks", NULL},
    {"camera_calibration", "chunks/*", "rectified/images", "rectified/masks", NULL},
    /* Phototourism, and any workspace of COLMAP's image_undistorter */
    {NULL, "dense", "dense/images", NULL, NULL},
    /* Eyeful Tower's export */
    {NULL, "colmap", "colmap/images", NULL, NULL},
};

const size_t layout_count = CLI_COUNT(layouts);

const char *const split_file_names[] = {
    /* Hierarchical 3DGS has the first; nerfstudio's COLMAP parser reads those with _list */
    "test.txt", "val.txt", "train.txt", "test_list.txt", "val_list.txt", "train_list.txt",
    /* Eyeful Tower, ScanNet++ and NeRF-W */
    "splits.json", "train_test_lists.json", "*.tsv", NULL};
