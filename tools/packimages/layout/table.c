#include "table.h"

#include "cli.h"

const layout layouts[] = {
    /* ScanNet++, whose JSON files have x and y swapped and z negated */
    {"dslr", "nerfstudio/transforms.json", "resized_images", "resized_anon_masks", "*_masks",
     .scans = "scans", .world_of_scans = "colmap"},
    {"dslr", "nerfstudio/transforms_undistorted.json", "resized_undistorted_images",
     "resized_undistorted_masks", "*_masks", .scans = "scans", .world_of_scans = "colmap"},
    {"dslr", "colmap", "resized_images", "resized_anon_masks", "*_masks", .scans = "scans"},
    /* DL3DV's benchmark, which has the same scene undistorted in gaussian_splat */
    {.poses = "nerfstudio", .images = "nerfstudio/images"},
    /* What ScanNet++'s toolkit writes when it undistorts a scene */
    {.poses = "nerfstudio/transforms.json", .images = "images", .masks = "masks"},
    /* Hierarchical 3DGS */
    {"camera_calibration", "aligned", .images = "rectified/images", .masks = "rectified/masks"},
    {"camera_calibration", "chunks/*", .images = "rectified/images", .masks = "rectified/masks"},
    /* Phototourism, and any workspace of COLMAP's image_undistorter */
    {.poses = "dense", .images = "dense/images"},
    /* Eyeful Tower's export */
    {.poses = "colmap", .images = "colmap/images"},
};

const size_t layout_count = CLI_COUNT(layouts);

const char *const split_file_names[] = {
    /* Hierarchical 3DGS has the first; nerfstudio's COLMAP parser reads those with _list */
    "test.txt", "val.txt", "train.txt", "test_list.txt", "val_list.txt", "train_list.txt",
    /* Eyeful Tower, ScanNet++ and NeRF-W */
    "splits.json", "train_test_lists.json", "*.tsv", NULL};
