/* Exercises every part of the logger. QEMU exits with 0 only if all of it holds. */
#include "logger.h"

#define SYSTICK ((volatile uint32_t *)0xe000e010)
static volatile unsigned ticks;
static int failures;
static int32_t scale = 3; /* initialised data, which start-up must copy from flash */

void systick_handler(void) { ticks++; } /* overrides the weak one */

static bool scaled(const int32_t *arguments, int32_t *result) {
    *result = arguments[0] * scale++;
    return true;
}
COMMAND(scale, 1, scaled);

static void expect(bool holds, const char *what) {
    if (holds) return;
    board_print(what);
    board_print(" failed\n");
    failures++;
}

static void expect_reply(const char *line, const char *wanted) {
    const char *reply = shell_execute(line);
    while (*reply && *reply == *wanted) reply++, wanted++;
    expect(*reply == *wanted, line);
}

static void test_signal(void) {
    struct filter filter = {0};
    int16_t samples[24], decoded[24];
    uint8_t wire[80];
    for (int i = 0; i < 24; i++) samples[i] = filter_step(&filter, i % 7 == 5 ? 9000 : 63 - i * 20);
    struct summary summary = summarise(samples, 24);
    expect(summary.most == 63 && summary.least > -400 && summary.least < -250, "filter");
    expect(summary.deviation > 80 && summary.deviation < 140 && summary.mean < 0, "summary");
    size_t length = frame_encode(samples, 24, wire, sizeof wire);
    expect(frame_decode(wire, length, decoded, 24) == 24, "frame length");
    for (int i = 0; i < 24; i++) expect(decoded[i] == samples[i], "frame");
    wire[3] ^= 4;
    expect(frame_decode(wire, length, decoded, 24) == -1, "damaged frame");
    expect(crc16((const uint8_t *)"123456789", 9) == 0x29b1, "crc");
}

static void test_shell(void) {
    for (int i = 0; i < 40; i++) expect(store_set(i % 3, i), "store");
    expect(store_compactions() == 2, "compaction");
    expect_reply("get 1", "37");
    expect_reply("set 9 -0x1F", "-31");
    expect_reply("get 9", "-31");
    expect_reply("get 8", "failed");
    expect_reply("get x", "not a number");
    expect_reply("scale 14", "42");
    expect_reply("scales 14", "unknown command");
}

int main(void) {
    SYSTICK[1] = 10000;
    SYSTICK[0] = 7;
    test_signal();
    test_shell();
    while (ticks == 0) {}
    board_print(failures ? "self-test failed\n" : "self-test passed\n");
    return failures;
}
