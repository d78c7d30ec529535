/* Messages, option tables and subcommands. */
#include "cli.h"

#include "status_line.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_OPTIONS = 40, HELP_COLUMN = 27 };

/* What getopt_long returns for options without a letter: beyond every char. */
enum { CODE_HELP = 'h', CODE_VERSION = 256, CODE_FIRST_OPTION };

static const char *program_name = "rayfeed";

void cli_print_text(FILE *file, const char *text) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == 0x7f)
            fprintf(file, "\\x%02x", *c);
        else
            fputc(*c, file);
    }
}

static void report(const char *kind, const char *format, va_list arguments) {
    char message[4 * (RF_MAX_NAME_BYTES + 1)];
    vsnprintf(message, sizeof message, format, arguments);
    flockfile(stderr);
    status_clear();
    fprintf(stderr, "%s: %s", program_name, kind);
    cli_print_text(stderr, message);
    fputc('\n', stderr);
    funlockfile(stderr);
}

void cli_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("warning: ", format, arguments);
    va_end(arguments);
}

int cli_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("", format, arguments);
    va_end(arguments);
    return CLI_FAILED;
}

int cli_usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("", format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", program_name);
    return CLI_BAD_USAGE;
}

static atomic_size_t working_threads;

void cli_set_working_threads(size_t count) {
    working_threads = count;
}

const char *cli_fewer_threads(void) {
    return working_threads > 1 ? ", or try fewer --threads" : "";
}

int cli_check(rf_status status) {
    return status == RF_OK ? CLI_OK : cli_fail("%s", rf_last_error());
}

void cli_warn_of_fallback(rf_device device) {
    rf_device_info info = RF_INIT(rf_device_info);
    if (device == RF_DEVICE_AUTO && rf_device_query(device, &info) == RF_OK &&
        *info.fallback_reason)
        cli_warn("using the CPU although this machine has a GPU: %s", info.fallback_reason);
}

int cli_finish(int status) {
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}

double cli_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void print_version(void) {
    printf("%.*s %s\n", (int)strcspn(program_name, " "), program_name, rf_version());
}

static void print_option(const cli_option *option) {
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s %s", option->name, option->value_name ? option->value_name : "");
    printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
}

static void print_help(const cli_command *command) {
    printf("Usage: %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->summary);
    for (size_t i = 0; i < command->option_count; i++)
        print_option(&command->options[i]);
    print_option(&(cli_option){.name = "help", .letter = 'h', .help = "show this text"});
    print_option(&(cli_option){.name = "version", .help = "show the version"});
}

static int option_code(const cli_command *command, size_t index) {
    char letter = command->options[index].letter;
    return letter ? letter : CODE_FIRST_OPTION + (int)index;
}

static const cli_option *find_option(const cli_command *command, int code) {
    for (size_t i = 0; i < command->option_count; i++)
        if (option_code(command, i) == code)
            return &command->options[i];
    return NULL;
}

typedef struct getopt_tables {
    struct option words[MAX_OPTIONS + 3];
    char letters[2 * MAX_OPTIONS + 3];
} getopt_tables;

static getopt_tables make_getopt_tables(const cli_command *command) {
    assert(command->option_count <= MAX_OPTIONS);
    getopt_tables tables = {
        .words = {{"help", no_argument, NULL, CODE_HELP},
                  {"version", no_argument, NULL, CODE_VERSION}},
        .letters = ":h", /* the colon silences getopt, whose messages give no remedy */
    };
    char *letters = tables.letters + strlen(tables.letters);
    for (size_t i = 0; i < command->option_count; i++) {
        const cli_option *option = &command->options[i];
        int has_value = option->value_name ? required_argument : no_argument;
        tables.words[i + 2] =
            (struct option){option->name, has_value, NULL, option_code(command, i)};
        if (option->letter) {
            *letters++ = option->letter;
            if (option->value_name)
                *letters++ = ':';
        }
    }
    return tables;
}

/* Explains getopt's ':' and '?'. */
static int refuse_option(const cli_command *command, const char *word) {
    const cli_option *option = find_option(command, optopt);
    if (option && option->value_name)
        return cli_usage_error("%s needs a value: %s", word, option->value_name);
    if (option)
        return cli_usage_error("--%s takes no value", option->name);
    if (optopt > 0 && optopt < CODE_VERSION && optopt != CODE_HELP)
        return cli_usage_error("unknown option -%c", optopt);
    return cli_usage_error("unknown option %s", word);
}

/* getopt takes any unique start of a name. A script that relied on one would break when a later
 * release adds an option that starts the same way. */
static void refuse_abbreviation(char **argv, const char *name) {
    const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
    const size_t length = strcspn(word, "=");
    if (length != strlen("--") + strlen(name))
        exit(cli_usage_error("unknown option %.*s; did you mean --%s?", (int)length, word, name));
}

/* A command whose `operand` is NULL takes none. */
static const char *take_operand(const cli_command *command, int argc, char **argv) {
    if (!command->operand && optind < argc)
        exit(cli_usage_error("'%s' belongs to no option", argv[optind]));
    if (command->operand && (optind == argc || !*argv[optind]))
        exit(cli_usage_error("%s is missing", command->operand));
    if (optind + 1 < argc && !command->takes_more_operands)
        exit(cli_usage_error("expected one %s, but '%s' follows it", command->operand,
                             argv[optind + 1]));
    return argv[optind];
}

const char *cli_parse(const cli_command *command, int argc, char **argv) {
    program_name = command->name;
    signal(SIGXFSZ, SIG_IGN); /* past `ulimit -f`, a write then fails as on a full disk */
    getopt_tables tables = make_getopt_tables(command);
    for (;;) {
        int word = -1;
        const int code = getopt_long(argc, argv, tables.letters, tables.words, &word);
        if (code == -1)
            return take_operand(command, argc, argv);
        const char *long_name = word < 0 ? NULL : tables.words[word].name;
        if (long_name)
            refuse_abbreviation(argv, long_name);
        if (code == CODE_HELP) {
            print_help(command);
            exit(cli_finish(CLI_OK));
        }
        if (code == CODE_VERSION) {
            print_version();
            exit(cli_finish(CLI_OK));
        }
        const cli_option *option = find_option(command, code);
        if (!option)
            exit(refuse_option(command, argv[optind - 1]));
        const char *expected = option->parse(optarg, option->target);
        if (expected)
            exit(cli_usage_error("--%s takes %s, not '%s'", option->name, expected, optarg));
    }
}

int cli_dispatch(const char *program, const char *summary, const cli_subcommand *subcommands,
                 size_t count, int argc, char **argv) {
    program_name = program;
    if (argc < 2)
        return cli_usage_error("a command is missing");
    for (size_t i = 0; i < count; i++)
        if (strcmp(argv[1], subcommands[i].name) == 0)
            return cli_finish(subcommands[i].run(argc - 1, argv + 1));

    if (strcmp(argv[1], "--version") == 0) {
        print_version();
    } else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        printf("Usage: %s COMMAND ...\n\n%s\n\nCommands:\n", program, summary);
        for (size_t i = 0; i < count; i++)
            printf("  %-9s %s\n", subcommands[i].name, subcommands[i].summary);
        printf("\n'%s COMMAND --help' lists a command's options.\n", program);
    } else {
        return cli_usage_error("unknown command '%s'", argv[1]);
    }
    return cli_finish(CLI_OK);
}
