/* A quantised dense layer of a neural network. */
#include "../timed.h"

KERNEL void layer(int32_t *out, const int8_t *weights, const int8_t *in, int outputs, int inputs) {
    for (int o = 0; o < outputs; o++) {
        out[o] = 0;
        for (int i = 0; i < inputs; i++) out[o] += weights[o * inputs + i] * in[i];
        if (out[o] < 0) out[o] = 0;
    }
}

int8_t weights[16384], in[256];
int32_t out[64];

int main(void) {
    FILL(weights, 256);
    FILL(in, 256);
    REPEAT(100) layer(out, weights, in, hidden(64), hidden(256));
    return DIGEST(out);
}
