/* KISS FFT, on lengths that need each of its butterflies. */
#include "../workload.h"
#include "kiss_fft.h"

static float sound[4096], spectrum[4100];

#define TRANSFORMING(length, times)                                                \
    static kiss_fft_cfg plan;                                                      \
    FILL_WITH_SOUND(sound, 1);                                                     \
    ONCE plan = kiss_fft_alloc(length, 0, 0, 0);                                   \
    REPEAT(times) kiss_fft(plan, (kiss_fft_cpx *)sound, (kiss_fft_cpx *)spectrum); \
    return DIGEST(spectrum)

WORKLOAD(power_of_two) { TRANSFORMING(2048, 40); }
WORKLOAD(threes_and_fives) { TRANSFORMING(675, 110); }
WORKLOAD(other_primes) { TRANSFORMING(1001, 20); }
