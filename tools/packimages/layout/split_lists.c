#include "split_lists.h"

#include "alloc.h"
#include "formats/json_file.h"
#include "formats/text_file.h"
#include "paths.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *word;
    rf_split split;
} split_words[] = {{"train", RF_SPLIT_TRAIN},
                   {"validation", RF_SPLIT_VAL},
                   {"val", RF_SPLIT_VAL},
                   {"test", RF_SPLIT_TEST},
                   {"eval", RF_SPLIT_TEST}};

/* The split that a text starts with the name of, or RF_SPLIT_ALL. `rest` becomes what follows. */
static rf_split leading_split(const char *text, const char **rest) {
    for (size_t i = 0; i < CLI_COUNT(split_words); i++) {
        *rest = text + strnlen(text, strlen(split_words[i].word));
        if (strncasecmp(text, split_words[i].word, strlen(split_words[i].word)) == 0)
            return split_words[i].split;
    }
    return RF_SPLIT_ALL;
}

static void read_lines(dataset *set, const char *path, rf_split split, split_lists *lists) {
    text_file text = text_open(set, path);
    while (text_next_line(&text))
        listing_add(&lists->names[split], copy_text(text.rest));
    text_close(&text);
    listing_add(&lists->files, copy_text(path));
}

/* A list whose name tells no split holds the test images. */
static void read_text(dataset *set, const char *path, split_lists *lists) {
    const char *ending;
    if (leading_split(path_name(path), &ending) == RF_SPLIT_ALL) {
        read_lines(set, path, RF_SPLIT_TEST, lists);
        return;
    }
    char *folder = path_folder(path);
    for (size_t i = 0; i < CLI_COUNT(split_words); i++) {
        char *name = format_text("%s%s", split_words[i].word, ending);
        char *sibling = find_file(folder, name);
        if (sibling)
            read_lines(set, sibling, split_words[i].split, lists);
        free(sibling);
        free(name);
    }
    free(folder);
}

static void read_json(dataset *set, const char *path, split_lists *lists) {
    json_object *root = json_file_read(set, path);
    if (!root)
        return;
    json_object_object_foreach(root, key, list) {
        const char *ending;
        const rf_split split = leading_split(key, &ending);
        for (size_t i = 0; split != RF_SPLIT_ALL && i < json_length(list); i++) {
            json_object *item = json_object_array_get_idx(list, i);
            /* A number could be an index or a name, so it is given as one that no image has. */
            listing_add(&lists->names[split], json_name(item)
                                                  ? copy_text(json_name(item))
                                                  : format_text("<%.40s>", json_quote(item)));
        }
    }
    json_object_put(root);
}

/* The ids in NeRF-W's tables are wrong, but a row without one is of no registered image. */
static void read_table(dataset *set, const char *path, split_lists *lists) {
    enum { NAME, SPLIT, ID, WANTED };
    static const char *const headings[WANTED] = {"filename", "split", "id"};
    int columns[WANTED] = {-1, -1, -1};
    text_file text = text_open(set, path);
    for (bool is_heading = true; text_next_line(&text); is_heading = false) {
        const char *cells[WANTED] = {"", "", ""};
        for (int column = 0; text.rest; column++) {
            const char *cell = strsep(&text.rest, "\t");
            for (int i = 0; i < WANTED; i++) {
                columns[i] = is_heading && !strcasecmp(cell, headings[i]) ? column : columns[i];
                cells[i] = columns[i] == column ? cell : cells[i];
            }
        }
        if (columns[NAME] < 0 || columns[SPLIT] < 0)
            break;
        if (is_heading || (columns[ID] >= 0 && !*cells[ID]))
            continue;
        const char *ending;
        const rf_split split = leading_split(cells[SPLIT], &ending);
        if (split != RF_SPLIT_ALL)
            listing_add(&lists->names[split], copy_text(cells[NAME]));
        else if (*cells[SPLIT])
            text_fail(&text, "the split is \"%.40s\"; write train, val or test", cells[SPLIT]);
    }
    text_close(&text);
}

split_lists read_split_lists(dataset *set, const char *path) {
    split_lists lists = {0};
    if (strcasecmp(path_extension(path), ".json") == 0)
        read_json(set, path, &lists);
    else if (strcasecmp(path_extension(path), ".tsv") == 0)
        read_table(set, path, &lists);
    else
        read_text(set, path, &lists);
    if (lists.files.count == 0)
        listing_add(&lists.files, copy_text(path));
    return lists;
}

void split_lists_free(split_lists *lists) {
    for (rf_split split = RF_SPLIT_TRAIN; split < RF_SPLIT_ALL; split++)
        listing_free(&lists->names[split]);
    listing_free(&lists->files);
}
