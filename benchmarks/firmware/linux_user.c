/* What picolibc needs to run a bare-metal program under QEMU's Linux user mode. */
#include <stdio.h>

int main(int, char **);
void __libc_init_array(void);

#ifdef __riscv
enum { WRITE = 64, EXIT = 93 };
static long call(long number, long a, long b, long c) {
    register long n __asm__("a7") = number, x __asm__("a0") = a, y __asm__("a1") = b, z __asm__("a2") = c;
    __asm__ volatile("ecall" : "+r"(x) : "r"(n), "r"(y), "r"(z) : "memory");
    return x;
}
#else
enum { WRITE = 4, EXIT = 1 };
static long call(long number, long a, long b, long c) {
    register long n __asm__("r7") = number, x __asm__("r0") = a, y __asm__("r1") = b, z __asm__("r2") = c;
    __asm__ volatile("svc 0" : "+r"(x) : "r"(n), "r"(y), "r"(z) : "memory");
    return x;
}
#endif

static int put(char c, FILE *file) { return call(WRITE, 1, (long)&c, 1) == 1 ? (unsigned char)c : EOF; }
static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

void _exit(int status) { for (;;) call(EXIT, status, 0, 0); }
void abort(void) { _exit(134); }

/* There are no files and no clock. These are weak, since a test program may have its own. */
#define FAILS(name) __attribute__((weak)) long name(void) { return -1; }
FAILS(open) FAILS(close) FAILS(read) FAILS(write) FAILS(lseek) FAILS(gettimeofday) FAILS(times)

void *sbrk(long bytes) {
    static _Alignas(16) char heap[4 << 20];
    static long used;
    return used + bytes > (long)sizeof heap ? (void *)-1 : heap + (used += bytes) - bytes;
}

void _start(void) {
#ifdef __riscv
    static _Alignas(16) char thread_locals[256]; /* such as errno */
    __asm__ volatile("mv tp, %0" : : "r"(thread_locals));
#endif
    __libc_init_array();
    _exit(main(1, (char *[]){"program", NULL}));
}
