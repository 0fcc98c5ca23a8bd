/* The vector table, memory set-up, and output through the debugger (semihosting). */
#include "logger.h"

extern uint32_t data_start[], data_end[], data_image[], bss_start[], bss_end[], stack_top[];
int main(void);

static void semihost(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text) { semihost(0x04, (uintptr_t)text); }

void board_exit(bool success) {
    for (;;) semihost(0x18, success ? 0x20026 : 0x20023);
}

void reset_handler(void) {
    const volatile uint32_t *from = data_image;
    for (volatile uint32_t *to = data_start; to != data_end;) *to++ = *from++;
    for (volatile uint32_t *to = bss_start; to != bss_end;) *to++ = 0;
    board_exit(main() == 0);
}

void default_handler(void) {
    board_print("unexpected exception\n");
    board_exit(false);
}

void fault_handler(void) __attribute__((weak, alias("default_handler")));
void systick_handler(void) __attribute__((weak, alias("default_handler")));

__attribute__((used, section(".vectors"))) static void (*const vectors[16])(void) = {
    [0] = (void (*)(void))stack_top, [1] = reset_handler,    [2] = fault_handler,
    [3] = fault_handler,             [15] = systick_handler,
};

/* The compiler calls these for copies and clears of its own. */
__attribute__((used)) void __aeabi_memcpy(volatile char *to, const char *from, size_t count) {
    while (count--) *to++ = *from++;
}
__attribute__((used)) void __aeabi_memclr(volatile char *to, size_t count) {
    while (count--) *to++ = 0;
}
#define SAME_AS(name) __attribute__((used, alias(name)))
void __aeabi_memcpy4(volatile char *, const char *, size_t) SAME_AS("__aeabi_memcpy");
void __aeabi_memcpy8(volatile char *, const char *, size_t) SAME_AS("__aeabi_memcpy");
void __aeabi_memclr4(volatile char *, size_t) SAME_AS("__aeabi_memclr");
void __aeabi_memclr8(volatile char *, size_t) SAME_AS("__aeabi_memclr");
