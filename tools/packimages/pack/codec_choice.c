#include "codec_choice.h"

#include <string.h>

/* NULL if the options leave a JPEG's blocks as they are. */
static const char *why_options_decode(const pack_options *options, const frame *view) {
    if (options->only_levels)
        return "--codec levels was given";
    if (options->downscale > 1)
        return "it is downscaled";
    if (is_resized(options, view))
        return "it is resized";
    return turn_to_apply(options, &view->header) ? "it is turned by its EXIF tag" : NULL;
}

bool is_passed_as_jpeg(const pack_options *options, const frame *view) {
    return view->header.jpeg_layout && !why_options_decode(options, view);
}

/* NULL for a frame that is no JPEG file, or whose blocks are kept. */
static const char *why_not_kept(const pack_options *options, const frame *view) {
    if (view->state != FRAME_GOOD || !view->header.jpeg_layout || view->codec == RF_CODEC_JPEG)
        return NULL;
    if (!is_passed_as_jpeg(options, view))
        return why_options_decode(options, view);
    /* A store does not record the writer's reason, so a reused image has none. */
    return view->why_not_kept ? view->why_not_kept : "an earlier pack could not keep its blocks";
}

void note_files_not_kept(dataset *set) {
    struct {
        const char *text;
        tally files;
    } reasons[LISTED_PROBLEMS + 1] = {{0}}; /* the last is for all further ones */
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const char *text = why_not_kept(set->options, &set->frames[i]);
        if (!text)
            continue;
        size_t known = 0;
        while (known < count && strcmp(reasons[known].text, text) != 0)
            known++;
        if (known == count && count < LISTED_PROBLEMS) {
            reasons[count].text = text;
            reasons[count++].files.first = &set->frames[i];
        }
        reasons[known].files.count++;
    }
    for (size_t i = 0; i < count; i++) {
        const tally files = reasons[i].files;
        dataset_note(set, "not kept", "%s, %s%s: %s",
                     cli_format_quantity(files.count, "JPEG file").text,
                     files.count > 1 ? "such as " : "", files.first->name, reasons[i].text);
    }
    if (reasons[LISTED_PROBLEMS].files.count)
        dataset_note(set, "not kept", "%s more, for other reasons",
                     cli_format_count(reasons[LISTED_PROBLEMS].files.count).text);
}
