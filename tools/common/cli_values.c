/* Numbers, sizes and names, from text and back. */
#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char DIGITS[] = "0123456789";
static const char *const SPLIT_NAMES[] = {"train", "val", "test", "all"};
static const char *const IO_NAMES[] = {"auto", "uring", "pread"};

/* Digits only: strtoull alone would take spaces, and turn "-1" into a huge number. */
static bool read_whole_number(const char *text, uint64_t max, uint64_t *value) {
    if (!*text || text[strspn(text, DIGITS)])
        return false;
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return errno == 0 && *value <= max;
}

/* Reads "12" or "1.5" and returns what follows it; NULL for strtod's "inf", "0x1" and the like. */
static const char *read_decimal(const char *text, double *value) {
    char *end = NULL;
    *value = strtod(text, &end);
    return end > text && end == text + strspn(text, "0123456789.") ? end : NULL;
}

static int find_name(const char *text, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(text, names[i]) == 0)
            return (int)i;
    return -1;
}

const char *cli_parse_flag(const char *text, void *target) {
    (void)text;
    *(bool *)target = true;
    return NULL;
}

const char *cli_parse_text(const char *text, void *target) {
    *(const char **)target = text;
    return *text ? NULL : "a name";
}

const char *cli_parse_u32(const char *text, void *target) {
    uint64_t value = 0;
    if (!read_whole_number(text, UINT32_MAX, &value))
        return "a whole number from 0 to 4294967295";
    *(uint32_t *)target = (uint32_t)value;
    return NULL;
}

const char *cli_parse_positive(const char *text, void *target) {
    if (text[strspn(text, DIGITS)] || !text[strspn(text, "0")])
        return "a whole number above 0";
    return cli_parse_u32(text, target) ? "a smaller number" : NULL;
}

const char *cli_parse_u64(const char *text, void *target) {
    return read_whole_number(text, UINT64_MAX, target) ? NULL : "a whole number below 2^64";
}

const char *cli_parse_seconds(const char *text, void *target) {
    double *seconds = target;
    const char *rest = read_decimal(text, seconds);
    return rest && !*rest && *seconds > 0 && *seconds <= 1e6 ? NULL : "seconds, such as 2 or 0.5";
}

/* The bytes in "", "B", "M", "MB" or "MiB"; 0 for something else. */
static uint64_t unit_bytes(const char *unit) {
    static const char PREFIXES[] = "kmgt";
    if (!*unit || strcasecmp(unit, "b") == 0)
        return 1;
    if (unit[1] && strcasecmp(unit + 1, "b") != 0 && strcasecmp(unit + 1, "ib") != 0)
        return 0;
    for (unsigned i = 0; PREFIXES[i]; i++)
        if (strncasecmp(unit, &PREFIXES[i], 1) == 0)
            return UINT64_C(1024) << (10 * i);
    return 0;
}

const char *cli_parse_size(const char *text, void *target) {
    static const char EXPECTED[] = "a size such as 64M, 1.5G or 25%";
    double number = 0;
    const char *unit = read_decimal(text, &number);
    if (!unit)
        return EXPECTED;
    if (strcmp(unit, "%") == 0) {
        *(cli_size *)target = (cli_size){.fraction = number / 100};
        return number > 0 && number <= 100 ? NULL : "a percentage above 0 and up to 100";
    }
    double bytes = number * (double)unit_bytes(unit);
    if (bytes < 1 || bytes >= 0x1p63)
        return EXPECTED;
    *(cli_size *)target = (cli_size){.bytes = (uint64_t)bytes};
    return NULL;
}

const char *cli_parse_device(const char *text, void *target) {
    rf_device *device = target;
    uint64_t ordinal = 0;
    if (strcmp(text, "auto") == 0)
        *device = RF_DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        *device = RF_DEVICE_CPU;
    else if (strcmp(text, "cuda") == 0)
        *device = RF_DEVICE_CUDA;
    else if (strncmp(text, "cuda:", 5) == 0 && read_whole_number(text + 5, UINT16_MAX, &ordinal))
        *device = RF_DEVICE_CUDA_AT((rf_device)ordinal);
    else
        return "auto, cpu, cuda or cuda:N";
    return NULL;
}

const char *cli_parse_split(const char *text, void *target) {
    int index = find_name(text, SPLIT_NAMES, CLI_COUNT(SPLIT_NAMES));
    if (index < 0)
        return "train, val, test or all";
    *(rf_split *)target = (rf_split)index;
    return NULL;
}

const char *cli_parse_io(const char *text, void *target) {
    int index = find_name(text, IO_NAMES, CLI_COUNT(IO_NAMES));
    if (index < 0)
        return "auto, uring or pread";
    *(rf_io *)target = (rf_io)index;
    return NULL;
}

cli_label cli_format_bytes(uint64_t bytes) {
    static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1023.95; unit++)
        value /= 1024;
    cli_label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", unit > 0, value, UNITS[unit]);
    return label;
}

cli_label cli_format_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    cli_label label = {{0}};
    char *out = label.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return label;
}

cli_label cli_format_quantity(uint64_t count, const char *noun) {
    cli_label label = cli_format_count(count);
    size_t length = strlen(label.text);
    snprintf(label.text + length, sizeof label.text - length, " %s%s", noun, count == 1 ? "" : "s");
    return label;
}

cli_label cli_format_device(rf_device device) {
    if (device == RF_DEVICE_AUTO)
        return (cli_label){"auto"};
    if (device == RF_DEVICE_CPU)
        return (cli_label){"cpu"};
    cli_label label = {"cuda"};
    if (device != RF_DEVICE_CUDA)
        snprintf(label.text, sizeof label.text, "cuda:%d", device - RF_DEVICE_CUDA_AT(0));
    return label;
}

const char *cli_split_name(rf_split split) {
    return SPLIT_NAMES[split];
}

const char *cli_io_name(rf_io io) {
    return IO_NAMES[io];
}

const char *cli_codec_name(uint32_t codec) {
    return codec == RF_CODEC_JPEG ? "jpeg" : codec == RF_CODEC_LEVELS ? "levels" : "unknown";
}
