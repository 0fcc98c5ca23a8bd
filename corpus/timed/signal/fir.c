/* A finite impulse response filter in fixed point. */
#include "../timed.h"

KERNEL void fir(int32_t *out, const int32_t *in, const int32_t *taps, int count, int length) {
    for (int i = 0; i < count; i++) {
        out[i] = 0;
        for (int t = 0; t < length; t++) out[i] += in[i + t] * taps[t];
    }
}

int32_t in[4200], out[4096], taps[64];

int main(void) {
    FILL(in, 2000);
    FILL(taps, 100);
    REPEAT(6) fir(out, in, taps, hidden(4096), hidden(64));
    return DIGEST(out);
}
