/* For formats that list no images: the frames are the files of a folder, and the files of other
 * folders belong to them by name or by order. */
#ifndef PACKIMAGES_IMAGE_FOLDER_H
#define PACKIMAGES_IMAGE_FOLDER_H

#include "dataset.h"
#include "files/finder.h"

typedef struct file_folder {
    char *path; /* NULL if there is no such folder */
    listing files;
} file_folder;

/* The first folder in `root` that has one of the names (the list ends with NULL) and holds files
 * with one of the extensions, or images if `extensions` is NULL. */
file_folder folder_open(const char *root, const char *const *names, const char *const *extensions);
void folder_close(file_folder *folder);

/* The same for the images, or --images if that is given. Having none is an error. */
file_folder folder_open_images(dataset *set, const char *root, const char *const *names);

/* As dataset_add_frame, for one of those images. locate_images then takes `root`. */
frame *folder_add_frame(dataset *set, const file_folder *images, size_t index, char *source);

/* As dataset_add_frame, for formats with a file for each camera. The image is in `images`, under
 * the name of the camera's file without its last `ending_length` bytes. */
frame *folder_add_camera(dataset *set, const file_folder *cameras, size_t index, const char *images,
                         size_t ending_length);

/* Warns if the folder `images` of `root` has more images than there are cameras. */
void folder_warn_of_unposed(const dataset *set, const char *root, const char *images,
                            const file_folder *cameras, size_t camera_count);

/* Gives the frames from `first` up to `end` the depth maps in `folder` that have their images'
 * stems and this extension. Frames that have none are counted in a warning. */
void attach_depth_maps(dataset *set, size_t first, size_t end, const char *folder,
                       const char *extension, double scale);

/* The same for all frames, if `root` has a folder of that name. */
void folder_attach_depth(dataset *set, const char *root, const char *name, const char *extension,
                         double scale);

/* For each image, the name of its file in `partners`, or NULL if it has none. Files pair by their
 * names without extension, case and leading zeros; where no name fits, by sorted order. Returns an
 * array to free, or NULL after an error. */
const char **folder_pair(dataset *set, const file_folder *images, const file_folder *partners);

/* Gives each frame its file in `companions`, if that folder exists. Frame i shows image i. */
void folder_attach_companions(dataset *set, const file_folder *images,
                              const file_folder *companions, companion_kind kind);

/* The same for the silhouettes in `mask` or `masks`, unless the options do without them. */
void folder_attach_silhouettes(dataset *set, const char *root, const file_folder *images);

#endif
