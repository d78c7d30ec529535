#include "advice.h"

#include "alloc.h"
#include "paths.h"
#include "table.h"

#include <fnmatch.h>
#include <stdlib.h>

bool is_settled(const adviser *advice, content holds, const char *name) {
    if (advice->named[holds] > LISTED_PROBLEMS)
        return true;
    const dataset *set = advice->set;
    const pack_options *options = set->options;
    const layout *row = set->place.row;
    switch (holds) {
    case MASKS:
        return options->no_masks || options->masks || options->silhouettes ||
               (row && row->other_masks && dataset_has_origin(set, ORIGIN_MASKS) &&
                fnmatch(row->other_masks, name, FNM_CASEFOLD) == 0);
    case DEPTH:
    case MONO_DEPTH:
        return options->no_depth;
    case NORMALS:
    case LABELS:
    case CONFIDENCE:
        return options->layers.without_own;
    case POINTS:
        return options->points != NULL;
    case MODEL_POINTS:
        return options->points || set->points.count > 0;
    case SPLITS:
        return options->splits || options->test_every;
    case TEST_POSES: /* a pose file that is named is read alone */
        return !is_folder(set->place.poses);
    default:
        return holds == NOTHING;
    }
}

static void say(adviser *advice, content holds, bool warns, const char *path, const char *format,
                va_list arguments) {
    dataset *set = advice->set;
    if (advice->named[holds] > LISTED_PROBLEMS || dataset_accounts_for(set, path) ||
        dataset_accounts_for(advice->earlier, path))
        return;
    char *text = format_text_v(format, arguments);
    const bool is_last = advice->named[holds]++ == LISTED_PROBLEMS;
    const char *ending = is_last ? "; any more like it are not named" : "";
    if (warns)
        dataset_passes_over(set, path, "%s%s", text, ending);
    else
        dataset_note(set, "also", "%s, %s%s", path, text, ending);
    dataset_uses(set, ORIGIN_OTHER, path);
    free(text);
}

void advise(adviser *advice, content holds, const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(advice, holds, true, path, format, arguments);
    va_end(arguments);
}

void mention(adviser *advice, content holds, const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(advice, holds, false, path, format, arguments);
    va_end(arguments);
}

/* Hierarchical 3DGS and Inria's trainer keep a scale and an offset for each map in this file. */
static bool has_depth_parameters(const dataset *set) {
    bool found = false;
    for (size_t i = 0; !found && i < set->place.folders.count; i++)
        found = has_file(set->place.folders.names[i], "depth_params.json");
    return found;
}

/* What comes before and after the option's argument. */
static const struct {
    const char *before, *after;
} remedies[NOTHING] = {
    [MASKS] = {"add --masks ", " to leave black pixels out of training, --silhouettes to learn "
                               "them as empty, or --no-masks"},
    [DEPTH] = {"add --depths ", " and its --depth-scale, or --no-depth"},
    [MONO_DEPTH] = {"monocular depth and disparity are not in the scene's units, as --depths "
                    "needs; keep them with --layer mono_depth=",
                    ", or add --no-depth"},
    [NORMALS] = {"add --layer normal=", " to keep such maps"},
    [LABELS] = {"add --layer labels=", " to keep such maps"},
    [POINTS] = {"if it has points in the poses' world, add --points ", ""},
    [LENS] = {"the lenses are those of the poses, so correct them there if ", " is right"},
    [SPLITS] = {"if it lists the images of splits, add --splits ", ""},
    [TEST_POSES] = {"pack ", " by its name, or put its frames in the pose file's \"test_frames\""},
};

void pass_over(adviser *advice, content holds, const char *path, const char *argument) {
    const content remedy = holds == DEPTH && has_depth_parameters(advice->set) ? MONO_DEPTH : holds;
    const char *first = argument          ? ""
                        : holds == POINTS ? "convert it to PLY, and "
                                          : "save a PNG or .npy file with each image's name in a "
                                            "folder DIR; then ";
    char *given = shell_word(argument ? argument : holds == POINTS ? "FILE" : "DIR");
    /* Tidy captures from phones have confidence maps, and few trainers use them. */
    if (holds == CONFIDENCE)
        mention(advice, holds, path, "which --layer confidence=DIR would keep");
    else if (holds == POINTS && advice->set->points.count > 0)
        mention(advice, holds, path, "which could replace the points: %s%s%s", first,
                remedies[POINTS].before, given);
    else
        advise(advice, holds, path, "%s%s%s%s", first, remedies[remedy].before, given,
               remedies[remedy].after);
    free(given);
}
