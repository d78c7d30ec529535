#include "text_file.h"

#include "alloc.h"
#include "files/input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE_BYTES = 64 << 20 };

static const char spaces[] = " \t\r\n";

size_t byte_order_mark_length(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

text_file text_open_for(dataset *set, frame *view, const char *path) {
    text_file text = {.set = set, .view = view, .path = path, .file = input_open(path), .rest = ""};
    text.ended = !text.file;
    if (!text.file)
        text_fail(&text, "cannot open it: %s; %s", strerror(errno), input_remedy());
    return text;
}

text_file text_open(dataset *set, const char *path) {
    return text_open_for(set, NULL, path);
}

bool text_close(text_file *text) {
    if (text->file)
        fclose(text->file);
    free(text->buffer);
    return !text->failed;
}

void text_fail(text_file *text, const char *format, ...) {
    if (text->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *cause = format_text_v(format, arguments);
    va_end(arguments);
    char *message = text->ended
                        ? format_text("%s: %s", text->path, cause)
                        : format_text("%s, line %zu: %s", text->path, text->line_number, cause);
    dataset_fail_for(text->set, text->view, "%s", message);
    free(message);
    free(cause);
    text->failed = true;
    text->rest = "";
}

/* Unlike getline, this stops at once in a file that is huge and is no text. False at the end. */
static bool read_line(text_file *text, size_t *length) {
    int byte = 0;
    text->line_number++;
    for (*length = 0; !text->failed; ++*length) {
        if (*length == text->buffer_bytes)
            text->buffer = grow(text->buffer, text->buffer_bytes++, 1);
        byte = getc_unlocked(text->file);
        if (byte == EOF || byte == '\n')
            break;
        text->buffer[*length] = (char)byte;
        if (byte == '\0')
            text_fail(text, "this is not UTF-8 text; save the file as UTF-8");
        else if (*length == MAX_LINE_BYTES)
            text_fail(text, "the line is past the limit of %s; save the file with LF or CRLF",
                      cli_format_bytes(MAX_LINE_BYTES).text);
    }
    if (text->failed)
        return false;
    text->buffer[*length] = '\0';
    text->ended = byte == EOF && (*length == 0 || ferror(text->file));
    if (ferror(text->file))
        text_fail(text, "cannot read on: %s; check the disk", strerror(errno));
    return !text->ended;
}

bool text_next_line(text_file *text) {
    for (size_t length; read_line(text, &length);) {
        char *line = text->buffer;
        while (length > 0 && strchr(spaces, line[length - 1]))
            line[--length] = '\0';
        if (strchr(line, '\r')) { /* a comment would swallow the whole file */
            text_fail(text, "lines end in a lone CR; save the file with LF or CRLF");
            break;
        }
        line += byte_order_mark_length(line);
        text->rest = line + strspn(line, spaces);
        if (*text->rest && *text->rest != '#')
            return true;
    }
    return false;
}

const char *text_word(text_file *text, const char *what) {
    char *word = text->rest;
    if (!*word) {
        text_fail(text, "the line ends before %s; complete it", what);
        return "";
    }
    char *end = word + strcspn(word, spaces);
    text->rest = end + strspn(end, spaces);
    *end = '\0';
    return word;
}

double text_number(text_file *text, const char *what) {
    const char *word = text_word(text, what);
    char *end;
    double number = strtod(word, &end);
    if (*end)
        text_fail(text, "%s is \"%.40s\"; write a number, such as -1.5 or 2e-3", what, word);
    return text->failed ? 0 : number;
}

uint64_t text_integer(text_file *text, const char *what, uint64_t max) {
    const char *word = text_word(text, what);
    char *end;
    errno = 0;
    unsigned long long number = strtoull(word, &end, 10);
    if (*end == '.') /* scripts that keep sizes as floats write 1920.0 */
        end += 1 + strspn(end + 1, "0");
    if (*end || *word == '-' || *word == '.' || errno || number > max)
        text_fail(text, "%s is \"%.40s\"; write a whole number from 0 to %llu", what, word,
                  (unsigned long long)max);
    return text->failed ? 0 : number;
}
