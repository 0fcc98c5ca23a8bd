/* Runs `main`, and makes its result QEMU's exit status. */
extern char stack_top[];
int main(void);

void reset(void) {
    unsigned reason = main() == 0 ? 0x20026 : 0x20023;
    for (;;) __asm__ volatile("movs r0, #0x18; mov r1, %0; bkpt 0xab" : : "r"(reason) : "r0", "r1");
}

__attribute__((used, section(".vectors"))) static void *const vectors[] = {stack_top, reset};
