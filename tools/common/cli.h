/* What every program shares: options, messages, exit status, sizes and a clock. */
#ifndef RAYFEED_CLI_H
#define RAYFEED_CLI_H

#include <rayfeed.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define CLI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define CLI_COUNT(array) (sizeof(array) / sizeof(array)[0])

/* ---- Exit status and messages --------------------------------------------------------------- */

enum { CLI_OK = 0, CLI_FAILED = 1, CLI_BAD_USAGE = 2 };

/* Each prints one line on standard error, after the program's name. Any thread may call them. */
CLI_PRINTF(1) void cli_warn(const char *format, ...);
CLI_PRINTF(1) int cli_fail(const char *format, ...);        /* returns CLI_FAILED */
CLI_PRINTF(1) int cli_usage_error(const char *format, ...); /* returns CLI_BAD_USAGE */

/* Ends a message about running out of memory or files: ", or try fewer --threads" while several
 * threads are at work, and otherwise "". Code that starts threads sets their count. */
const char *cli_fewer_threads(void);
void cli_set_working_threads(size_t count);

/* CLI_OK for RF_OK. Otherwise prints rf_last_error() and returns CLI_FAILED. */
int cli_check(rf_status status);

/* For RF_DEVICE_AUTO, warns if it is the CPU although the machine has a GPU. */
void cli_warn_of_fallback(rf_device device);

/* Prints text from a file or a user, with control characters spelled out as \xNN. */
void cli_print_text(FILE *file, const char *text);

/* What main returns: `status`, or CLI_FAILED if standard output could not be written. */
int cli_finish(int status);

/* ---- Options -------------------------------------------------------------------------------- */

/* Stores the value in `target` and returns NULL, or returns what it expected: "a whole number". */
typedef const char *cli_parser(const char *text, void *target);

typedef struct cli_option {
    const char *name;       /* "output" is --output */
    char letter;            /* 'o' is -o; 0 for none */
    const char *value_name; /* for the help; NULL if the option takes no value */
    cli_parser *parse;
    void *target;
    const char *help;
} cli_option;

typedef struct cli_command {
    const char *name;         /* "rayfeed export"; it starts every later message */
    const char *usage;        /* "STORE -o DIR" */
    const char *summary;      /* the text above the options */
    const char *operand;      /* "STORE": the name of the one argument that is not an option */
    bool takes_more_operands; /* cli_parse leaves them in argv, after argv[optind] */
    const cli_option *options;
    size_t option_count;
} cli_command;

/* Parses the options into their targets and returns the operand. Exits after --help, --version
 * or bad usage, so call it before anything needs cleaning up. */
const char *cli_parse(const cli_command *command, int argc, char **argv);

typedef struct cli_subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} cli_subcommand;

/* Runs the subcommand that argv[1] names, and returns the program's exit status. */
int cli_dispatch(const char *program, const char *summary, const cli_subcommand *subcommands,
                 size_t count, int argc, char **argv);

/* ---- Values --------------------------------------------------------------------------------- */

/* A number of bytes, or a fraction of some whole. The other is 0. */
typedef struct cli_size {
    uint64_t bytes;
    double fraction;
} cli_size;

/* Parsers, with the type of their targets. */
cli_parser cli_parse_flag;     /* bool */
cli_parser cli_parse_text;     /* const char *, not empty */
cli_parser cli_parse_u32;      /* uint32_t */
cli_parser cli_parse_positive; /* uint32_t, from 1 */
cli_parser cli_parse_u64;      /* uint64_t */
cli_parser cli_parse_seconds;  /* double, above 0 */
cli_parser cli_parse_size;     /* cli_size: 4096, 64M, 1.5G (powers of 1024) or 25% */
cli_parser cli_parse_device;   /* rf_device: auto, cpu, cuda or cuda:N */
cli_parser cli_parse_split;    /* rf_split: train, val, test or all */
cli_parser cli_parse_io;       /* rf_io: auto, uring or pread */

/* Text by value, for use within one expression: puts(cli_format_bytes(n).text). */
typedef struct cli_label {
    char text[48];
} cli_label;

cli_label cli_format_bytes(uint64_t bytes);                      /* "1.5 GiB" */
cli_label cli_format_count(uint64_t count);                      /* "1,048,576" */
cli_label cli_format_device(rf_device device);                   /* "cuda:0" */
cli_label cli_format_quantity(uint64_t count, const char *noun); /* "1 image", "4,000 images" */
const char *cli_split_name(rf_split split);
const char *cli_io_name(rf_io io);
const char *cli_codec_name(uint32_t codec);

/* Seconds on a monotonic clock. */
double cli_now(void);

#endif
