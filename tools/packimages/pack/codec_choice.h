/* Which frames go to the writer as JPEG files, and why the others do not keep their blocks. */
#ifndef PACKIMAGES_CODEC_CHOICE_H
#define PACKIMAGES_CODEC_CHOICE_H

#include "dataset.h"

/* Whether the writer gets the frame's file itself, to keep its blocks if it can. Any other frame is
 * decoded here, and takes the levels codec. */
bool is_passed_as_jpeg(const pack_options *options, const frame *view);

/* Adds a line to the summary for each reason, once every good frame has its `codec`. */
void note_files_not_kept(dataset *set);

#endif
