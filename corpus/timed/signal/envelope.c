/* The least and the greatest sample of each window. */
#include "../timed.h"

KERNEL void envelope(int16_t *low, int16_t *high, const int16_t *in, int windows, int width) {
    for (int w = 0; w < windows; w++) {
        low[w] = high[w] = in[w * width];
        for (int i = 1; i < width; i++) {
            int16_t sample = in[w * width + i];
            low[w] = sample < low[w] ? sample : low[w];
            high[w] = sample > high[w] ? sample : high[w];
        }
    }
}

int16_t in[16384], bounds[128];

int main(void) {
    FILL(in, 30000);
    REPEAT(60) envelope(bounds, bounds + 64, in, hidden(64), hidden(256));
    return DIGEST(bounds);
}
