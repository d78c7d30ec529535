/* UTF-8 text, line by line and field by field. A byte-order mark and CRLF make no difference. */
#ifndef PACKIMAGES_TEXT_FILE_H
#define PACKIMAGES_TEXT_FILE_H

#include "dataset.h"

/* After the first failure, which goes to dataset_fail, every call does nothing and gives zero. */
typedef struct text_file {
    dataset *set;
    frame *view; /* if the file concerns one frame, the failure goes to frame_reject instead */
    const char *path;
    FILE *file;
    char *buffer;
    size_t buffer_bytes;
    size_t line_number;
    char *rest; /* what is left of the line, with no space at either end */
    bool ended, failed;
} text_file;

text_file text_open(dataset *set, const char *path);

/* `view` may be NULL. */
text_file text_open_for(dataset *set, frame *view, const char *path);

/* Returns whether all went well. */
bool text_close(text_file *text);

/* Goes to the next line that is neither blank nor a # comment. False at the end. */
bool text_next_line(text_file *text);

/* Each takes the next field. `what` names it in messages: "the camera's width". */
const char *text_word(text_file *text, const char *what);
double text_number(text_file *text, const char *what);
uint64_t text_integer(text_file *text, const char *what, uint64_t max);

/* Names the file, and the line until the end has been reached. */
CLI_PRINTF(2) void text_fail(text_file *text, const char *format, ...);

/* The length of the byte-order mark that `text` starts with, or 0. */
size_t byte_order_mark_length(const char *text);

#endif
