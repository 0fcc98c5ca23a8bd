/* What the workloads of real packages share. Each becomes the `main` of a timed program.
   They are never optimised, so that only the package's time can change. */
#pragma once
#include <stdlib.h>
#include <string.h>

#include "timed.h"

#ifdef __cplusplus
#define UNMANGLED extern "C"
#else
#define UNMANGLED
#endif
#define WORKLOAD(name) UNMANGLED __attribute__((optnone, noinline)) int workload_##name(void)
#define LENGTH(array) (int)(sizeof array / sizeof *array)
#define EACH(i, count) for (int i = 0; i < (count); i++)
/* The statement after it runs on the first call only. */
#define ONCE \
    static int has_run; \
    if (!has_run++)
#define PHRASES(...) (const char *const[]){__VA_ARGS__, 0}
/* Fills an array with two tones and some noise, between -`peak` and `peak`. */
#define FILL_WITH_SOUND(array, peak)                                  \
    do {                                                              \
        ONCE EACH(i, LENGTH(array)) array[i] = (peak) * sound_at(i); \
    } while (0)

HELPER double triangle(int at, int period) { return abs(at % period * 4 - 2 * period) / (double)period - 1; }

HELPER double sound_at(int at) {
    return 0.5 * triangle(at, 74) + 0.3 * triangle(at, 23) + 0.2 * (draw(2001) / 1000.0 - 1);
}

/* Strings random phrases together while they fit, and returns the length. A null ends the phrases. */
HELPER int babble(void *text, int room, const char *const *phrases) {
    int count = 0, length = 0;
    while (phrases[count]) count++;
    for (const char *next = phrases[0]; length + (int)strlen(next) < room; next = phrases[draw(count)]) {
        strcpy((char *)text + length, next);
        length += strlen(next);
    }
    return length;
}

/* Fills the whole of `text` with made-up words, the short ones most often. */
HELPER void write_prose(void *text, int size) {
    static char words[400][12];
    EACH(word, 400) EACH(at, 2 + word / 45) words[word][at] = "eetaoinshrdlucmfwyp"[draw(19)];
    char *at = (char *)text, *end = at + size;
    while (at < end) {
        for (const char *letter = words[draw(draw(400) + 1)]; *letter && at < end;) *at++ = *letter++;
        if (at < end) *at++ = draw(12) ? ' ' : '\n';
    }
}
