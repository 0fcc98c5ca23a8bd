/* Takes spikes out of a signal with a median, then smooths it. */
#include "logger.h"

static int16_t median(const int16_t *values, unsigned count) {
    int16_t sorted[WINDOW];
    for (unsigned i = 0; i < count; i++) {
        unsigned at = i;
        for (; at > 0 && sorted[at - 1] > values[i]; at--) sorted[at] = sorted[at - 1];
        sorted[at] = values[i];
    }
    return sorted[count / 2];
}

int16_t filter_step(struct filter *filter, int16_t sample) {
    for (unsigned i = WINDOW - 1; i > 0; i--) filter->window[i] = filter->window[i - 1];
    filter->window[0] = sample;
    if (filter->filled == 0) filter->smooth = sample * 256;
    if (filter->filled < WINDOW) filter->filled++;
    filter->smooth += (median(filter->window, filter->filled) * 256 - filter->smooth) / 4;
    return (int16_t)((filter->smooth + (filter->smooth < 0 ? -128 : 128)) / 256);
}

static uint16_t square_root(uint32_t value) {
    uint32_t root = 0;
    for (uint32_t bit = 1u << 15; bit; bit >>= 1)
        if ((root | bit) * (root | bit) <= value) root |= bit;
    return (uint16_t)root;
}

struct summary summarise(const int16_t *samples, size_t count) {
    struct summary summary = {INT16_MAX, INT16_MIN, 0, 0};
    int32_t sum = 0;
    uint32_t squares = 0;
    if (count == 0) return summary;
    for (size_t i = 0; i < count; i++) {
        if (samples[i] < summary.least) summary.least = samples[i];
        if (samples[i] > summary.most) summary.most = samples[i];
        sum += samples[i];
    }
    summary.mean = (int16_t)(sum / (int32_t)count);
    for (size_t i = 0; i < count; i++) {
        uint32_t distance = (uint32_t)(samples[i] - summary.mean);
        squares += distance * distance;
    }
    summary.deviation = square_root(squares / count);
    return summary;
}
