#include "torch_file.h"

#include "alloc.h"
#include "input.h"
#include "paths.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char save_again[] = "save a dict of numbers and tensors with torch.save";

/* Of the names, only the first two may be called. */
enum { REBUILD_TENSOR, ORDERED_DICT, CALLABLE_COUNT };
static const char *const allowed_names[] = {
    "torch._utils._rebuild_tensor_v2",
    "collections.OrderedDict",
    "torch.HalfStorage",
    "torch.FloatStorage",
    "torch.DoubleStorage",
    "torch.BoolStorage",
    "torch.ByteStorage",
    "torch.CharStorage",
    "torch.ShortStorage",
    "torch.IntStorage",
    "torch.LongStorage",
    NULL,
};

/* For the storages above, in the terms of npy_array. */
static const struct {
    char kind;
    uint32_t item_bytes;
} element_types[] = {{'f', 2}, {'f', 4}, {'f', 8}, {'b', 1}, {'u', 1},
                     {'i', 1}, {'i', 2}, {'i', 4}, {'i', 8}};
_Static_assert(CALLABLE_COUNT + CLI_COUNT(element_types) + 1 == CLI_COUNT(allowed_names),
               "each storage has its type");

CLI_PRINTF(2) static bool fail(torch_file *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!*file->problem)
        vsnprintf(file->problem, sizeof file->problem, format, arguments);
    va_end(arguments);
    return false;
}

/* ---- The archive ---------------------------------------------------------------------------- */

static bool fail_in_zip(torch_file *file, zip_error_t *error) {
    require_memory(zip_error_code_zip(error) != ZIP_ER_MEMORY);
    return fail(file, "it is not the zip that torch.save writes, or is damaged (%s); copy it again",
                zip_error_strerror(error));
}

/* Takes `source`, which is NULL if `error` says why. */
static bool open_archive(torch_file *file, zip_source_t *source, zip_error_t *error) {
    file->archive = source ? zip_open_from_source(source, ZIP_RDONLY, error) : NULL;
    if (!file->archive) {
        zip_source_free(source);
        fail_in_zip(file, error);
    }
    zip_error_fini(error);
    return file->archive != NULL;
}

/* Memory grows with the bytes that come, not with the size that the entry claims. */
static uint8_t *read_entry(torch_file *file, zip_int64_t index, size_t limit, size_t *size) {
    zip_file_t *entry = zip_fopen_index(file->archive, (zip_uint64_t)index, 0);
    if (!entry) {
        fail_in_zip(file, zip_get_error(file->archive));
        return NULL;
    }
    uint8_t *bytes = NULL;
    zip_int64_t step = 1;
    size_t room = 0;
    for (*size = 0; step > 0 && *size <= limit; *size += step > 0 ? (size_t)step : 0) {
        if (*size == room) {
            room = room < limit / 2 ? 2 * room + 1024 : limit + 1024;
            bytes = never_null(realloc(bytes, room));
        }
        step = zip_fread(entry, bytes + *size, room - *size);
    }
    if (step < 0)
        fail_in_zip(file, zip_file_get_error(entry));
    else if (*size > limit)
        fail(file, "its entry %.80s is past the limit of %s; save only what the dataset needs",
             zip_get_name(file->archive, (zip_uint64_t)index, ZIP_FL_ENC_RAW),
             cli_format_bytes(limit).text);
    zip_fclose(entry);
    if (!*file->problem)
        return bytes;
    free(bytes);
    return NULL;
}

static zip_int64_t find_entry(const torch_file *file, const char *prefix, const char *name) {
    char *path = format_text("%s%s%s", file->folder, prefix, name);
    const zip_int64_t index = zip_name_locate(file->archive, path, ZIP_FL_ENC_RAW);
    free(path);
    return index;
}

static bool unwrap(torch_file *file) {
    size_t size = 0;
    file->wrapped = read_entry(file, 0, TORCH_MAX_ENTRY_BYTES, &size);
    if (!file->wrapped)
        return false;
    zip_discard(file->archive);
    zip_error_t error;
    zip_error_init(&error);
    return open_archive(file, zip_source_buffer_create(file->wrapped, size, 0, &error), &error);
}

static bool open_file(torch_file *file, FILE *source) {
    rewind(source);
    if (fgetc(source) == 0x80)
        return fail(file, "it is a bare pickle, as PyTorch wrote before 1.6; load it and save it "
                          "again with a later one");
    /* libzip closes the stream that it is given. */
    const int descriptor = dup(fileno(source));
    FILE *own = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!own) {
        input_stop_if_exhausted("a .pt file");
        return fail(file, "cannot read it: %s; %s", strerror(errno), input_remedy());
    }
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *zip = zip_source_filep_create(own, 0, -1, &error);
    if (!zip)
        fclose(own);
    return open_archive(file, zip, &error);
}

bool torch_open(torch_file *file, FILE *source) {
    *file = (torch_file){0};
    if (!open_file(file, source))
        return false;
    const int anywhere = ZIP_FL_NODIR | ZIP_FL_ENC_RAW;
    if (zip_get_num_entries(file->archive, 0) == 1 &&
        zip_name_locate(file->archive, "data.pkl", anywhere) < 0 && !unwrap(file))
        return false;
    const zip_int64_t index = zip_name_locate(file->archive, "data.pkl", anywhere);
    if (index < 0)
        return fail(file, "the zip has no data.pkl; %s", save_again);
    const char *name = zip_get_name(file->archive, (zip_uint64_t)index, ZIP_FL_ENC_RAW);
    file->folder = format_text("%.*s", (int)(path_name(name) - name), name);

    size_t size = 0;
    uint8_t *bytes = read_entry(file, index, TORCH_MAX_PICKLE_BYTES, &size);
    const bool parsed = bytes && pickle_parse(&file->contents, bytes, size, allowed_names);
    free(bytes);
    return parsed || fail(file, "its pickle %s; %s", file->contents.problem, save_again);
}

void torch_close(torch_file *file) {
    if (file->archive)
        zip_discard(file->archive);
    pickle_free(&file->contents);
    free(file->wrapped);
    free(file->folder);
}

static bool is_big_endian(torch_file *file) {
    const zip_int64_t index = find_entry(file, "", "byteorder");
    size_t size = 0;
    uint8_t *word = index < 0 ? NULL : read_entry(file, index, TORCH_MAX_PICKLE_BYTES, &size);
    const bool big = word && size == 3 && memcmp(word, "big", 3) == 0;
    free(word);
    return big;
}

/* ---- Tensors -------------------------------------------------------------------------------- */

/* Limits offsets, sides and strides to 2^30, so that sums of their products cannot overflow. */
static bool read_count(const pickle_value *value, uint64_t *count) {
    const bool valid = pickle_is(value, PICKLE_NUMBER) && value->number >= 0 &&
                       value->number <= 1 << 30 && value->number == floor(value->number);
    *count = valid ? (uint64_t)value->number : 0;
    return valid;
}

/* The arguments are the storage, the offset, the shape and the strides. The next two concern
 * gradients. A seventh would negate or conjugate the values, so it is refused. */
static bool read_layout(const pickle_value *arguments, torch_tensor *tensor) {
    const pickle_value *shape = pickle_item(arguments, 2), *strides = pickle_item(arguments, 3);
    bool valid = pickle_is(shape, PICKLE_SEQUENCE) && pickle_is(strides, PICKLE_SEQUENCE) &&
                 shape->count <= NPY_MAX_RANK && strides->count == shape->count &&
                 !pickle_item(arguments, 6) &&
                 read_count(pickle_item(arguments, 1), &tensor->offset);
    for (; valid && tensor->rank < shape->count; tensor->rank++)
        valid = read_count(shape->items[tensor->rank], &tensor->shape[tensor->rank]) &&
                read_count(strides->items[tensor->rank], &tensor->strides[tensor->rank]);
    return valid;
}

/* Its id is ("storage", type, key, device, count). */
static bool read_storage(torch_file *file, const pickle_value *storage, torch_tensor *tensor) {
    const pickle_value *id = pickle_is(storage, PICKLE_PERSISTENT) ? storage->items[0] : NULL;
    const pickle_value *type = pickle_item(id, 1), *key = pickle_item(id, 2);
    if (!pickle_is(type, PICKLE_NAME) || type->name < CALLABLE_COUNT ||
        !pickle_is(key, PICKLE_TEXT))
        return fail(file, "a tensor has no storage; %s", save_again);
    const zip_int64_t index = find_entry(file, "data/", key->text);
    if (index < 0)
        return fail(file, "the zip has no data/%.40s; copy it again", key->text);
    size_t size = 0;
    tensor->bytes = read_entry(file, index, TORCH_MAX_ENTRY_BYTES, &size);
    const uint32_t item_bytes = element_types[type->name - CALLABLE_COUNT].item_bytes;
    tensor->storage = (npy_array){.kind = element_types[type->name - CALLABLE_COUNT].kind,
                                  .item_bytes = item_bytes,
                                  .big_endian = is_big_endian(file),
                                  .count = size / item_bytes,
                                  .data = tensor->bytes};
    return !*file->problem;
}

static bool lies_in_storage(const torch_tensor *tensor) {
    uint64_t last = tensor->offset;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] == 0)
            return false;
        last += (tensor->shape[axis] - 1) * tensor->strides[axis];
    }
    return last < tensor->storage.count;
}

bool torch_read_tensor(torch_file *file, const char *key, torch_tensor *tensor) {
    *tensor = (torch_tensor){0};
    if (*file->problem)
        return false;
    const pickle_value *value = key ? pickle_member(file->contents.root, key) : file->contents.root;
    const char *name = key ? key : "what it holds";
    if (!value)
        return fail(file, "it is no dict with the key %s; add that key", name);
    if (pickle_is(value, PICKLE_NUMBER)) {
        tensor->number = value->number;
        return true;
    }
    if (!pickle_is(value, PICKLE_CALL) || value->name != REBUILD_TENSOR ||
        !read_layout(value->items[0], tensor))
        return fail(file, "%s is neither a number nor a plain tensor; save it as one", name);
    return read_storage(file, pickle_item(value->items[0], 0), tensor) &&
           (lies_in_storage(tensor) ||
            fail(file, "%s is empty or reaches past its storage; save it again", name));
}

double torch_element(const torch_tensor *tensor, uint64_t index) {
    uint64_t position = tensor->offset;
    for (uint32_t axis = tensor->rank; axis-- > 0;) {
        position += index % tensor->shape[axis] * tensor->strides[axis];
        index /= tensor->shape[axis];
    }
    return tensor->bytes ? npy_element(&tensor->storage, position) : tensor->number;
}

bool torch_read_numbers(torch_file *file, const char *key, size_t rows, size_t columns,
                        double *numbers) {
    torch_tensor tensor;
    if (torch_read_tensor(file, key, &tensor) &&
        (tensor.rank > 2 || (tensor.rank == 2 ? tensor.shape[0] : 1) != rows ||
         (tensor.rank ? tensor.shape[tensor.rank - 1] : 1) != columns))
        fail(file, "%s has the wrong shape; make it %zu by %zu", key, rows, columns);
    for (size_t i = 0; !*file->problem && i < rows * columns; i++) {
        numbers[i] = torch_element(&tensor, i);
        if (!isfinite(numbers[i]))
            fail(file, "%s holds %g; give finite numbers", key, numbers[i]);
    }
    free(tensor.bytes);
    return !*file->problem;
}
