/* A command line: a name, then decimal or hexadecimal arguments. */
#include "logger.h"

extern const struct command commands_start[], commands_end[];
enum { MOST_ARGUMENTS = 3 };

static bool set(const int32_t *arguments, int32_t *result) {
    *result = arguments[1];
    return store_set((uint8_t)arguments[0], arguments[1]);
}
static bool get(const int32_t *arguments, int32_t *result) {
    return store_get((uint8_t)arguments[0], result);
}
COMMAND(set, 2, set);
COMMAND(get, 1, get);

static int digit(char c) {
    if (c >= '0' && c <= '9') return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    if (c >= 'A' && c <= 'F') return c - 'A' + 10;
    return 99;
}

static const char *parse_number(const char *text, int32_t *value) {
    bool negative = *text == '-';
    int base = 10;
    uint32_t size = 0;
    text += negative;
    if (text[0] == '0' && text[1] == 'x') base = 16, text += 2;
    if (digit(*text) >= base) return NULL;
    for (; digit(*text) < base; text++) size = size * base + digit(*text);
    *value = (int32_t)(negative ? 0 - size : size);
    return text;
}

static const char *format_number(int32_t value) {
    static char text[12];
    char *start = text + sizeof text - 1;
    uint32_t size = value < 0 ? 0 - (uint32_t)value : (uint32_t)value;
    do *--start = (char)('0' + size % 10);
    while (size /= 10);
    if (value < 0) *--start = '-';
    return start;
}

static const char *after_word(const char *line, const char *word) {
    while (*word && *line == *word) line++, word++;
    return !*word && (*line == ' ' || !*line) ? line : NULL;
}

const char *shell_execute(const char *line) {
    for (const struct command *command = commands_start; command != commands_end; command++) {
        const char *rest = after_word(line, command->name);
        int32_t arguments[MOST_ARGUMENTS], result;
        unsigned count = 0;
        if (!rest) continue;
        while (*rest) {
            if (*rest == ' ') rest++;
            else if (count == MOST_ARGUMENTS) return "too many arguments";
            else if (!(rest = parse_number(rest, &arguments[count++]))) return "not a number";
        }
        if (count != command->arguments) return "wrong arguments";
        return command->run(arguments, &result) ? format_number(result) : "failed";
    }
    return "unknown command";
}
