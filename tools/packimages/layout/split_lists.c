#include "split_lists.h"

#include "alloc.h"
#include "formats/json_file.h"
#include "formats/text_file.h"
#include "paths.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *word;
    rf_split split;
} split_words[] = {
    {"train", RF_SPLIT_TRAIN},  {"training", RF_SPLIT_TRAIN}, {"val", RF_SPLIT_VAL},
    {"valid", RF_SPLIT_VAL},    {"validation", RF_SPLIT_VAL}, {"test", RF_SPLIT_TEST},
    {"testing", RF_SPLIT_TEST}, {"eval", RF_SPLIT_TEST},      {"evaluation", RF_SPLIT_TEST},
};

typedef struct split_word {
    rf_split split;
    int start, end;
} split_word;

/* A word ends with its letters, or at a capital, as in "testImages". */
static int word_end(const char *text, int start) {
    const unsigned char *letters = (const unsigned char *)text;
    int end = start + 1;
    while (isalpha(letters[start]) && isalpha(letters[end]) &&
           !(isupper(letters[end]) && islower(letters[end - 1])))
        end++;
    return end;
}

static split_word find_split_word(const char *text) {
    static const split_word none = {.split = RF_SPLIT_ALL};
    split_word found = none;
    for (int start = 0, end; text[start]; start = end) {
        end = word_end(text, start);
        for (size_t i = 0; i < CLI_COUNT(split_words); i++) {
            const size_t length = strlen(split_words[i].word);
            if (length != (size_t)(end - start) ||
                strncasecmp(text + start, split_words[i].word, length) != 0)
                continue;
            if (found.split != RF_SPLIT_ALL && found.split != split_words[i].split)
                return none;
            found = (split_word){split_words[i].split, start, end};
        }
    }
    return found;
}

rf_split split_named_in(const char *text) {
    return find_split_word(text).split;
}

static void add_json_names(json_object *list, listing *names) {
    for (size_t i = 0; i < json_length(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        /* A number could be an index or a name, so it becomes "<N>", which matches no image. */
        listing_add(names, json_name(item) ? copy_text(json_name(item))
                                           : format_text("<%.40s>", json_quote(item)));
    }
}

static bool is_json(const char *path) {
    return strcasecmp(path_extension(path), ".json") == 0;
}

static void read_list(dataset *set, const char *path, rf_split split, split_lists *lists) {
    if (is_json(path)) {
        json_object *list = json_file_read_value(set, path);
        add_json_names(list, &lists->names[split]);
        json_object_put(list);
    } else {
        text_file text = text_open(set, path);
        while (text_next_line(&text))
            listing_add(&lists->names[split], copy_text(text.rest));
        text_close(&text);
    }
    listing_add(&lists->files, copy_text(path));
}

/* Reads a list and its siblings for the other splits, as train.txt beside test.txt. If the file's
 * name has no split in it, it holds the test images. */
static void read_lists(dataset *set, const char *path, split_lists *lists) {
    const char *own = path_name(path);
    const split_word word = find_split_word(own);
    read_list(set, path, word.split == RF_SPLIT_ALL ? RF_SPLIT_TEST : word.split, lists);
    char *folder = path_folder(path);
    for (size_t i = 0; word.split != RF_SPLIT_ALL && i < CLI_COUNT(split_words); i++) {
        char *name = format_text("%.*s%s%s", word.start, own, split_words[i].word, own + word.end);
        char *sibling = strcasecmp(name, own) == 0 ? NULL : find_file(folder, name);
        if (sibling)
            read_list(set, sibling, split_words[i].split, lists);
        free(sibling);
        free(name);
    }
    free(folder);
}

/* False if the file is a bare list. */
static bool read_json(dataset *set, const char *path, split_lists *lists) {
    json_object *root = json_file_read_value(set, path);
    const bool is_list = json_object_is_type(root, json_type_array);
    if (json_object_is_type(root, json_type_object)) {
        json_object_object_foreach(root, key, list) {
            if (split_named_in(key) != RF_SPLIT_ALL)
                add_json_names(list, &lists->names[split_named_in(key)]);
        }
    }
    json_object_put(root);
    return !is_list;
}

/* The ids in NeRF-W's tables are wrong, but a row without one is of no registered image.
 * False if the file has no such headings. */
static bool read_table(dataset *set, const char *path, const char *separator, split_lists *lists) {
    enum { NAME, SPLIT, ID, WANTED };
    static const char *const headings[WANTED] = {"filename", "split", "id"};
    int columns[WANTED] = {-1, -1, -1};
    text_file text = text_open(set, path);
    for (bool is_heading = true; text_next_line(&text); is_heading = false) {
        const char *cells[WANTED] = {"", "", ""};
        for (int column = 0; text.rest; column++) {
            const char *cell = strsep(&text.rest, separator);
            for (int i = 0; i < WANTED; i++) {
                columns[i] = is_heading && !strcasecmp(cell, headings[i]) ? column : columns[i];
                cells[i] = columns[i] == column ? cell : cells[i];
            }
        }
        if (columns[NAME] < 0 || columns[SPLIT] < 0)
            break;
        if (is_heading || (columns[ID] >= 0 && !*cells[ID]))
            continue;
        const rf_split split = split_named_in(cells[SPLIT]);
        if (split != RF_SPLIT_ALL)
            listing_add(&lists->names[split], copy_text(cells[NAME]));
        else if (*cells[SPLIT])
            text_fail(&text, "the split is \"%.40s\"; write train, val or test", cells[SPLIT]);
    }
    text_close(&text);
    return columns[NAME] >= 0 && columns[SPLIT] >= 0;
}

split_lists read_split_lists(dataset *set, const char *path) {
    split_lists lists = {0};
    if (strcasecmp(path_extension(path), ".tsv") == 0)
        read_table(set, path, "\t", &lists);
    else if (!(is_json(path) ? read_json(set, path, &lists) : read_table(set, path, ",", &lists)))
        read_lists(set, path, &lists);
    if (lists.files.count == 0)
        listing_add(&lists.files, copy_text(path));
    return lists;
}

void split_lists_free(split_lists *lists) {
    for (rf_split split = RF_SPLIT_TRAIN; split < RF_SPLIT_ALL; split++)
        listing_free(&lists->names[split]);
    listing_free(&lists->files);
}
