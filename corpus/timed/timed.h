/* What every timed program shares. Its `main` runs for about a millisecond and returns a digest.
   The helpers are never optimised, so that only the kernel's time can change. */
#pragma once
#include <stdint.h>

#define KERNEL __attribute__((noinline))
#define HELPER static __attribute__((optnone, noinline, unused))
#define REPEAT(times) for (int repeat = 0; repeat < (times); repeat++)
/* Fills an array on the first call of `main` only, with values from 0 up to `below`. */
#define FILL(array, below)                                         \
    do {                                                           \
        static int done;                                           \
        if (!done++)                                               \
            for (unsigned i = 0; i < sizeof array / sizeof *array; i++) \
                array[i] = draw(below);                            \
    } while (0)
#define DIGEST(array) digest(array, sizeof array)

HELPER uint32_t draw(uint32_t below) {
    static uint64_t state = 7;
    state = state * 2862933555777941757u + 3037000493u;
    return (state >> 33) % below;
}

/* Only the first call's result is compared, so later ones skip the work. */
HELPER int digest(const void *data, unsigned size) {
    static int calls;
    uint32_t sum = 0;
    if (calls++) return 0;
    for (unsigned i = 0; i < size; i++) sum = sum * 33 + ((const uint8_t *)data)[i];
    return (int)(sum >> 1);
}

/* Hides a size from the optimiser, as a caller in another file would. */
HELPER int hidden(int value) { return value; }
