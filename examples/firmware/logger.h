#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* startup.c */
void board_print(const char *text);
_Noreturn void board_exit(bool success);

/* filter.c */
enum { WINDOW = 5 };
struct filter {
    int16_t window[WINDOW];
    uint8_t filled;
    int32_t smooth;
};
struct summary {
    int16_t least, most, mean;
    uint16_t deviation;
};
int16_t filter_step(struct filter *filter, int16_t sample);
struct summary summarise(const int16_t *samples, size_t count);

/* frame.c */
uint16_t crc16(const uint8_t *data, size_t length);
size_t frame_encode(const int16_t *samples, size_t count, uint8_t *out, size_t room);
int frame_decode(const uint8_t *in, size_t length, int16_t *samples, size_t room);

/* store.c */
bool store_set(uint8_t key, int32_t value);
bool store_get(uint8_t key, int32_t *value);
unsigned store_compactions(void);

/* shell.c. Commands register themselves in a section that the linker script gathers. */
struct command {
    const char *name;
    unsigned arguments;
    bool (*run)(const int32_t *arguments, int32_t *result);
};
#define COMMAND(name, arguments, run) \
    __attribute__((used, section(".commands"))) static const struct command name##_command = { \
        #name, arguments, run}
const char *shell_execute(const char *line);
