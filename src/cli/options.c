#include "src/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// getopt_long() returns FIRST_CODE plus an option's index, which no short option's letter can
// equal.
enum { MAX_OPTIONS = 32, FIRST_CODE = 256 };

static bool store(const Option *option, const char *value, Error *error) {
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else if (option->repeats->count < MAX_REPEATS)
        option->repeats->value[option->repeats->count++] = value;
    else
        return error_refuse(error, "--%s is given more than %d times; put the rest in the job file",
                            option->name, MAX_REPEATS);
    return true;
}

static bool refuse_option(int code, char **argv, Error *error) {
    if (code == ':')
        return error_refuse(error, "%s needs a value; see --help", argv[optind - 1]);
    if (optopt >= FIRST_CODE)
        return error_refuse(error, "'%s' takes no value; see --help", argv[optind - 1]);
    if (optopt)
        return error_refuse(error, "unknown option '-%c'; see --help", optopt);
    return error_refuse(error, "unknown option '%s'; see --help", argv[optind - 1]);
}

bool options_parse(const Syntax *syntax, int argc, char **argv, Arguments *arguments,
                   Error *error) {
    struct option table[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < syntax->option_count && i < MAX_OPTIONS; i++) {
        const Option *option = &syntax->options[i];
        int takes = option->flag ? no_argument : required_argument;
        table[i + 1] = (struct option){option->name, takes, NULL, FIRST_CODE + i};
    }
    *arguments = (Arguments){0};
    for (int code; (code = getopt_long(argc, argv, ":h", table, NULL)) != -1;) {
        if (code == 'h')
            arguments->wants_help = true;
        else if (code < FIRST_CODE)
            return refuse_option(code, argv, error);
        else if (!store(&syntax->options[code - FIRST_CODE], optarg, error))
            return false;
    }
    arguments->word = argv + optind;
    arguments->count = argc - optind;
    return true;
}

int options_print_help(const Syntax *syntax) {
    printf("%s\n\nOptions:\n", syntax->usage);
    for (int i = 0; i < syntax->option_count; i++) {
        const Option *option = &syntax->options[i];
        char form[64];
        snprintf(form, sizeof form, "--%s %s", option->name,
                 option->flag ? "" : option->placeholder);
        printf("  %-22s %s\n", form, option->help);
    }
    printf("  %-22s %s\n", "--help", "show this help");
    return STATUS_DONE;
}

bool option_integer(const char *name, const char *text, int64_t least, int64_t most, int64_t *value,
                    Error *error) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (errno == 0 && end != text && *end == '\0' && *value >= least && *value <= most)
        return true;
    return error_refuse(error,
                        "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                        least, most, text);
}

bool option_shape(const char *name, const char *text, Shape *shape, Error *error) {
    int64_t lengths[3], voxels = 1;
    const char *next = text;
    for (int i = 0; i < 3; i++) {
        char *end = NULL;
        lengths[i] = strtoll(next, &end, 10);
        if (lengths[i] < 1 || *end != (i < 2 ? ',' : '\0'))
            return error_refuse(error, "--%s takes three lengths, such as 64,256,256, not '%s'",
                                name, text);
        if (lengths[i] > (INT64_C(1) << 56) / voxels)
            return error_refuse(error, "--%s %s is more than 2^56 voxels; make it smaller", name,
                                text);
        voxels *= lengths[i];
        next = end + 1;
    }
    *shape = shape_make(3, lengths);
    return true;
}
