#include "split_files.h"

#include "alloc.h"
#include "files/image_files.h"
#include "formats/json_file.h"
#include "json_output.h"
#include "paths.h"
#include "place.h"
#include "split_lists.h"
#include "table.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* ---- Which frame a listed name means -------------------------------------------------------- */

enum { NO_FRAME = -1, SEVERAL_FRAMES = -2 };

/* Lists leave out extensions or leading folders, or have more folders than the frames' names. Both
 * objects map folded names, with and without their extensions, to indices of frames. */
typedef struct name_index {
    json_object *whole, *endings;
} name_index;

static char *folded_path(const char *name) {
    char *tidy = path_tidy(name);
    char *folded = fold_name(tidy);
    free(tidy);
    return folded;
}

static bool drop_extension(char *name) {
    const bool has_one = is_image_name(name);
    if (has_one)
        name[path_stem_length(name)] = '\0';
    return has_one;
}

static const char *without_first_folder(const char *name) {
    const char *slash = strchr(name, '/');
    return slash ? slash + 1 : NULL;
}

static int64_t look_up(json_object *names, const char *name) {
    json_object *value = json_member(names, name);
    return value ? json_object_get_int64(value) : NO_FRAME;
}

/* An image that is listed twice is known by its first frame. */
static void add_name(const dataset *set, json_object *names, const char *name, size_t index) {
    const int64_t known = look_up(names, name);
    if (known >= 0 && strcmp(set->frames[known].name, set->frames[index].name) == 0)
        return;
    const int64_t meaning = known == NO_FRAME ? (int64_t)index : SEVERAL_FRAMES;
    cli_json_set(names, name, never_null(json_object_new_int64(meaning)));
}

static name_index index_names(const dataset *set) {
    const name_index index = {cli_json_object(), cli_json_object()};
    for (size_t i = 0; i < set->frame_count; i++) {
        char *name = folded_path(set->frames[i].name);
        do {
            add_name(set, index.whole, name, i);
            for (const char *ending = name; (ending = without_first_folder(ending));)
                add_name(set, index.endings, ending, i);
        } while (drop_extension(name));
        free(name);
    }
    return index;
}

static int64_t find_frame(const name_index *index, const char *listed) {
    char *name = folded_path(listed);
    int64_t found;
    do {
        found = look_up(index->whole, name);
        found = found == NO_FRAME ? look_up(index->endings, name) : found;
        for (const char *end = name; found == NO_FRAME && (end = without_first_folder(end));)
            found = look_up(index->whole, end);
    } while (found == NO_FRAME && drop_extension(name));
    free(name);
    return found;
}

/* ---- What a file says of the frames --------------------------------------------------------- */

typedef struct assignment {
    rf_split *splits; /* for each frame; RF_SPLIT_ALL if the file does not list it */
    size_t matched, overlaps, strangers;
    const char *stranger;  /* a name that no frame has */
    const char *ambiguous; /* one that several could have */
} assignment;

static assignment assign(const dataset *set, const split_lists *lists) {
    /* An image in several lists takes the last: what is trained on is not held out. */
    static const rf_split order[] = {RF_SPLIT_VAL, RF_SPLIT_TEST, RF_SPLIT_TRAIN};
    const name_index index = index_names(set);
    assignment found = {.splits = allocate(set->frame_count, sizeof(rf_split))};
    for (size_t i = 0; i < set->frame_count; i++)
        found.splits[i] = RF_SPLIT_ALL;
    for (size_t turn = 0; turn < CLI_COUNT(order); turn++) {
        const listing *names = &lists->names[order[turn]];
        for (size_t i = 0; i < names->count; i++) {
            const int64_t number = find_frame(&index, names->names[i]);
            if (number == SEVERAL_FRAMES)
                found.ambiguous = names->names[i];
            else if (number == NO_FRAME && found.strangers++ == 0)
                found.stranger = names->names[i];
            if (number < 0)
                continue;
            rf_split *split = &found.splits[number];
            found.overlaps += *split != RF_SPLIT_ALL && *split != order[turn];
            found.matched++;
            *split = order[turn];
        }
    }
    json_object_put(index.whole);
    json_object_put(index.endings);
    return found;
}

static void apply(dataset *set, const char *path, const split_lists *lists,
                  const assignment *found) {
    size_t left_out = 0;
    const char *example = NULL;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        const bool is_listed = found->splits[i] != RF_SPLIT_ALL;
        view->image.split = is_listed ? found->splits[i] : RF_SPLIT_TRAIN;
        if (!is_listed && lists->names[RF_SPLIT_TRAIN].count && view->state != FRAME_LEFT_OUT) {
            view->state = FRAME_LEFT_OUT;
            example = left_out++ ? example : view->name;
        }
    }
    for (size_t i = 0; i < lists->files.count; i++)
        dataset_uses(set, ORIGIN_SPLITS, lists->files.names[i]);
    if (found->strangers)
        cli_warn("%s: the dataset has no pose for %s in the splits, such as %.200s", path,
                 cli_format_quantity(found->strangers, "name").text, found->stranger);
    if (found->overlaps)
        cli_warn("%s: split lists overlap %zu times; train comes before test, and test before val",
                 path, found->overlaps);
    if (left_out)
        cli_warn("%s: left out %s that no split lists, such as %s", path,
                 cli_format_quantity(left_out, "image").text, example);
}

static size_t count_differences(const dataset *set, const assignment *found) {
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        count += found->splits[i] != RF_SPLIT_ALL && found->splits[i] != set->frames[i].image.split;
    return count;
}

/* ---- Which file counts ---------------------------------------------------------------------- */

static bool has_splits(const dataset *set) {
    bool found = dataset_has_origin(set, ORIGIN_SPLITS);
    for (size_t i = 0; i < set->frame_count; i++)
        found |= set->frames[i].image.split != RF_SPLIT_TRAIN;
    return found;
}

static void warn_of_differences(dataset *set, const char *path, size_t count) {
    if (count == 0)
        return;
    char *word = shell_word(path);
    dataset_passes_over(set, path, "it gives %s another split; to follow it, add --splits %s",
                        cli_format_quantity(count, "image").text, word);
    free(word);
}

static void read_split_file(dataset *set, const char *path, bool was_named) {
    split_lists lists = read_split_lists(set, path);
    const assignment found = assign(set, &lists);
    if (found.ambiguous)
        dataset_fail(set,
                     "%s: the splits list %.200s, which could be several images; add its folder",
                     path, found.ambiguous);
    else if (found.matched == 0 && was_named)
        dataset_fail(set, "%s names none of the images; give --splits a list of names such as %s",
                     path, set->frames[0].name);
    else if (found.matched == 0 && found.strangers)
        dataset_passes_over(set, path,
                            "it lists %.200s and no image of the dataset; for it to give splits, "
                            "list names such as %s",
                            found.stranger, set->frames[0].name);
    else if (found.matched && (was_named || !has_splits(set)))
        apply(set, path, &lists, &found);
    else
        warn_of_differences(set, path, count_differences(set, &found));
    for (size_t i = 0; (found.matched || found.strangers) && i < lists.files.count; i++)
        dataset_uses(set, ORIGIN_OTHER, lists.files.names[i]);
    free(found.splits);
    split_lists_free(&lists);
}

static void read_own_files(dataset *set, const char *folder) {
    listing entries = list_if_readable(folder);
    for (const char *const *pattern = split_file_names; *pattern; pattern++) {
        for (size_t i = 0; i < entries.count && set->error_count == 0; i++) {
            if (fnmatch(*pattern, entries.names[i], FNM_CASEFOLD) != 0)
                continue;
            char *path = path_join(folder, entries.names[i]);
            if (is_file(path) && set->options->test_every)
                dataset_passes_over(set, path, "--test-every chooses the splits in its place");
            else if (is_file(path) && !dataset_accounts_for(set, path))
                read_split_file(set, path, false);
            free(path);
        }
    }
    listing_free(&entries);
}

static void apply_named_file(dataset *set) {
    char *path = find_option_file(set, "--splits", set->options->splits);
    if (path) {
        dataset_forget(set, ORIGIN_SPLITS);
        read_split_file(set, path, true);
    }
    free(path);
}

/* ---- Splits that only a folder's name states ------------------------------------------------ */

/* If the folder is a link, either its own name or its target's may name the split. */
static void hold_out_if_named(dataset *set, const char *folder, const char *pattern) {
    char *spellings[] = {path_tidy(folder), realpath(folder, NULL)};
    for (size_t i = 0; i < CLI_COUNT(spellings); i++) {
        const char *name = spellings[i] ? path_name(spellings[i]) : "";
        const rf_split split = split_named_in(name);
        if (split != RF_SPLIT_ALL && !dataset_has_origin(set, ORIGIN_SPLITS) &&
            fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0) {
            dataset_uses(set, ORIGIN_SPLITS, spellings[i]);
            for (size_t number = 0; number < set->frame_count; number++)
                set->frames[number].image.split = split;
        }
        free(spellings[i]);
    }
}

#define HELD_OUT "@(test|eval|val|validation)"

/* A lone dataset in a folder called test is more often a trial, so this is for MatrixCity's blocks
 * and for one of several datasets. */
static void apply_folder_names(dataset *set) {
    const bool is_block = strcmp(set->scene.source, "matrixcity") == 0;
    const listing *own = &set->place.folders;
    for (size_t i = 0; (is_block || set->place.label) && i < own->count; i++)
        hold_out_if_named(set, own->names[i], "?(*[_-])" HELD_OUT);
    if (!is_block)
        return;
    const char *block = own->names[0];
    char *parents[] = {parent_folder(block),
                       path_join(block, repeats_parents_name(block) ? "../.." : "..")};
    for (size_t i = 0; i < CLI_COUNT(parents); i++) { /* they differ for a link */
        hold_out_if_named(set, parents[i], HELD_OUT);
        free(parents[i]);
    }
}

void choose_splits(dataset *set) {
    const char *named = set->options->splits;
    if (set->frame_count == 0)
        return;
    if (named && !(set->place.label && is_file(named)))
        apply_named_file(set);
    /* Those nearest to the poses come last in the list. */
    for (size_t i = set->place.folders.count; !named && i-- > 0;)
        read_own_files(set, set->place.folders.names[i]);
    apply_folder_names(set);
}

void apply_shared_split_file(dataset *whole) {
    if (whole->options->splits && is_file(whole->options->splits) && whole->error_count == 0)
        apply_named_file(whole);
}
