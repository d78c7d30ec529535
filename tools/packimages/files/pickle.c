#include "pickle.h"

#include "alloc.h"
#include "bytes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* As in Python's pickletools. */
enum opcode {
    MARK = '(',
    EMPTY_TUPLE = ')',
    STOP = '.',
    BINFLOAT = 'G',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINPERSID = 'Q',
    REDUCE = 'R',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    GLOBAL = 'c',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    TUPLE1 = 0x85,
    TUPLE2 = 0x86,
    TUPLE3 = 0x87,
    NEWTRUE = 0x88,
    NEWFALSE = 0x89,
    SHORT_BINUNICODE = 0x8c,
    STACK_GLOBAL = 0x93,
    MEMOIZE = 0x94,
    FRAME = 0x95
};

static const char damaged[] = "is damaged", cut_short[] = "is cut short";

/* No opcode pushes or remembers more than one value, so stack and memo have a slot for each byte.
 * After a failure the machine only has to finish its opcode without harm. */
typedef struct machine {
    pickle *parsed;
    const char *const *allowed_names;
    const uint8_t *at, *end;
    pickle_value **stack; /* a mark is NULL */
    size_t height;
    pickle_value **memo;
    size_t memo_slots, memo_count;
} machine;

CLI_PRINTF(2) static void fail(machine *m, const char *format, ...) {
    char *problem = m->parsed->problem;
    va_list arguments;
    va_start(arguments, format);
    if (!*problem)
        vsnprintf(problem, sizeof m->parsed->problem, format, arguments);
    va_end(arguments);
    for (; *problem; problem++)
        *problem = isprint((unsigned char)*problem) ? *problem : '?';
}

static const uint8_t *take_bytes(machine *m, uint64_t count) {
    if (count > (uint64_t)(m->end - m->at)) {
        fail(m, cut_short);
        return NULL;
    }
    m->at += count;
    return m->at - count;
}

static uint64_t take_unsigned(machine *m, size_t count, bool big_endian) {
    const uint8_t *bytes = take_bytes(m, count);
    return bytes ? load_unsigned(bytes, count, big_endian) : 0;
}

static char *take_text(machine *m, uint64_t length) {
    const uint8_t *bytes = take_bytes(m, length);
    if (bytes && memchr(bytes, '\0', length))
        fail(m, "has text with a NUL in it");
    return bytes ? format_text("%.*s", (int)length, (const char *)bytes) : copy_text("");
}

static char *take_line(machine *m) {
    const uint8_t *newline = memchr(m->at, '\n', (size_t)(m->end - m->at));
    char *line = take_text(m, (uint64_t)((newline ? newline : m->end) - m->at));
    take_bytes(m, 1);
    return line;
}

static pickle_value *make(machine *m, pickle_kind kind) {
    pickle *parsed = m->parsed;
    pickle_value *value = allocate(1, sizeof *value);
    value->kind = kind;
    parsed->values = grow(parsed->values, parsed->value_count, sizeof(pickle_value *));
    return parsed->values[parsed->value_count++] = value;
}

static pickle_value *push(machine *m, pickle_value *value) {
    return m->stack[m->height++] = value;
}

static pickle_value *pop(machine *m) {
    if (m->height > 0 && m->stack[m->height - 1])
        return m->stack[--m->height];
    fail(m, damaged);
    return make(m, PICKLE_NONE);
}

static void append(pickle_value *container, pickle_value *item) {
    container->items = grow(container->items, container->count, sizeof(pickle_value *));
    container->items[container->count++] = item;
}

static const size_t TO_MARK = SIZE_MAX;

/* Pops so many values, or those above the mark and the mark itself, into a new sequence. */
static pickle_value *pop_sequence(machine *m, size_t count) {
    size_t first = m->height;
    while (first > 0 && m->stack[first - 1] && m->height - first < count)
        first--;
    pickle_value *sequence = make(m, PICKLE_SEQUENCE);
    for (size_t i = first; i < m->height; i++)
        append(sequence, m->stack[i]);
    if (count == TO_MARK ? first == 0 : sequence->count != count)
        fail(m, damaged);
    else
        m->height = first - (count == TO_MARK);
    return sequence;
}

static void extend(machine *m, pickle_kind kind, size_t count) {
    const pickle_value *items = pop_sequence(m, count);
    pickle_value *container = push(m, pop(m));
    if (container->kind != kind || (kind == PICKLE_DICT && items->count % 2))
        fail(m, damaged);
    for (size_t i = 0; i < items->count; i++)
        append(container, items->items[i]);
}

static void push_name(machine *m, const char *module, const char *name) {
    char *whole = format_text("%s.%s", module, name);
    size_t index = 0;
    while (m->allowed_names[index] && strcmp(m->allowed_names[index], whole) != 0)
        index++;
    if (!m->allowed_names[index])
        fail(m, "names %.100s, which is not plain data", whole);
    push(m, make(m, PICKLE_NAME))->name = index;
    free(whole);
}

static void read_global(machine *m) {
    char *module = take_line(m);
    char *name = take_line(m);
    push_name(m, module, name);
    free(name);
    free(module);
}

static void read_stack_global(machine *m) {
    const pickle_value *name = pop(m), *module = pop(m);
    if (name->text && module->text)
        push_name(m, module->text, name->text);
    else
        fail(m, damaged);
}

static void record_call(machine *m) {
    pickle_value *arguments = pop(m);
    const pickle_value *function = pop(m);
    if (function->kind != PICKLE_NAME || arguments->kind != PICKLE_SEQUENCE) {
        fail(m, damaged);
    } else if (arguments->count == 0 &&
               strcmp(m->allowed_names[function->name], "collections.OrderedDict") == 0) {
        push(m, make(m, PICKLE_DICT));
    } else {
        pickle_value *call = push(m, make(m, PICKLE_CALL));
        call->name = function->name;
        append(call, arguments);
    }
}

static void record_persistent(machine *m) {
    pickle_value *id = pop(m);
    append(push(m, make(m, PICKLE_PERSISTENT)), id);
}

static void remember(machine *m, uint64_t slot) {
    if (slot >= m->memo_slots) {
        fail(m, damaged);
        return;
    }
    m->memo_count += !m->memo[slot];
    m->memo[slot] = push(m, pop(m));
}

static void recall(machine *m, uint64_t slot) {
    if (slot < m->memo_slots && m->memo[slot])
        push(m, m->memo[slot]);
    else
        fail(m, damaged);
}

static void push_number(machine *m, double number) {
    push(m, make(m, PICKLE_NUMBER))->number = number;
}

static void push_text(machine *m, size_t length_bytes) {
    char *text = take_text(m, take_unsigned(m, length_bytes, false));
    push(m, make(m, PICKLE_TEXT))->text = text;
}

static void step(machine *m, unsigned opcode) {
    switch (opcode) {
    case PROTO:
    case FRAME:
        take_bytes(m, opcode == PROTO ? 1 : 8);
        break;
    case STOP:
        m->parsed->root = pop(m);
        break;
    case MARK:
        push(m, NULL);
        break;
    case NONE:
        push(m, make(m, PICKLE_NONE));
        break;
    case NEWTRUE:
    case NEWFALSE:
        push_number(m, opcode == NEWTRUE);
        break;
    case BININT1:
    case BININT2:
        push_number(m, (double)take_unsigned(m, opcode == BININT1 ? 1 : 2, false));
        break;
    case BININT:
        push_number(m, signed_value(take_unsigned(m, 4, false), 4));
        break;
    case BINFLOAT:
        push_number(m, float_value(take_unsigned(m, 8, true), 8));
        break;
    case SHORT_BINUNICODE:
    case BINUNICODE:
        push_text(m, opcode == BINUNICODE ? 4 : 1);
        break;
    case EMPTY_TUPLE:
    case EMPTY_LIST:
    case EMPTY_DICT:
        push(m, make(m, opcode == EMPTY_DICT ? PICKLE_DICT : PICKLE_SEQUENCE));
        break;
    case TUPLE:
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
        push(m, pop_sequence(m, opcode == TUPLE ? TO_MARK : opcode - TUPLE1 + 1));
        break;
    case APPEND:
    case APPENDS:
        extend(m, PICKLE_SEQUENCE, opcode == APPEND ? 1 : TO_MARK);
        break;
    case SETITEM:
    case SETITEMS:
        extend(m, PICKLE_DICT, opcode == SETITEM ? 2 : TO_MARK);
        break;
    case MEMOIZE:
        remember(m, m->memo_count);
        break;
    case BINPUT:
    case LONG_BINPUT:
        remember(m, take_unsigned(m, opcode == BINPUT ? 1 : 4, false));
        break;
    case BINGET:
    case LONG_BINGET:
        recall(m, take_unsigned(m, opcode == BINGET ? 1 : 4, false));
        break;
    case GLOBAL:
        read_global(m);
        break;
    case STACK_GLOBAL:
        read_stack_global(m);
        break;
    case REDUCE:
        record_call(m);
        break;
    case BINPERSID:
        record_persistent(m);
        break;
    default:
        fail(m, "has the opcode 0x%02x, which plain data does not need", opcode);
        break;
    }
}

bool pickle_parse(pickle *parsed, const uint8_t *bytes, size_t size,
                  const char *const *allowed_names) {
    *parsed = (pickle){0};
    machine m = {.parsed = parsed,
                 .allowed_names = allowed_names,
                 .at = bytes,
                 .end = bytes + size,
                 .stack = allocate(size + 1, sizeof(pickle_value *)),
                 .memo = allocate(size + 1, sizeof(pickle_value *)),
                 .memo_slots = size};
    while (!parsed->root && !*parsed->problem)
        step(&m, (unsigned)take_unsigned(&m, 1, false));
    free(m.memo);
    free(m.stack);
    if (*parsed->problem)
        parsed->root = NULL;
    return parsed->root != NULL;
}

void pickle_free(pickle *parsed) {
    for (size_t i = 0; i < parsed->value_count; i++) {
        free(parsed->values[i]->text);
        free(parsed->values[i]->items);
        free(parsed->values[i]);
    }
    free(parsed->values);
}

bool pickle_is(const pickle_value *value, pickle_kind kind) {
    return value && value->kind == kind;
}

const pickle_value *pickle_item(const pickle_value *sequence, size_t index) {
    return pickle_is(sequence, PICKLE_SEQUENCE) && index < sequence->count ? sequence->items[index]
                                                                           : NULL;
}

/* As in Python, the last of equal keys counts. */
const pickle_value *pickle_member(const pickle_value *dict, const char *key) {
    for (size_t end = pickle_is(dict, PICKLE_DICT) ? dict->count : 0; end > 0; end -= 2)
        if (dict->items[end - 2]->text && strcmp(dict->items[end - 2]->text, key) == 0)
            return dict->items[end - 1];
    return NULL;
}
