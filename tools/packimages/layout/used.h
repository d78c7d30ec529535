/* Where the files lie that a dataset's frames use. */
#ifndef PACKIMAGES_USED_H
#define PACKIMAGES_USED_H

#include "dataset.h"

/* Records the folders of the frames' images and companions, for the summary. */
void record_frame_origins(dataset *set);

/* NULL if the frame is left out, or its image was not found. */
const char *used_image(const frame *view);

/* The deepest folder that has all the images, or NULL if there are none. The caller frees it. */
char *folder_of_images(const dataset *set);

/* This goes through all frames, so it is for a few files only. */
bool is_used_file(const dataset *set, const char *path);

/* The folders that have a file of some frame, at any depth. */
typedef struct used_folders {
    void *real_paths;
} used_folders;

used_folders find_used_folders(const dataset *set);
bool is_used_folder(const used_folders *used, const char *folder);
void used_folders_free(used_folders *used);

#endif
