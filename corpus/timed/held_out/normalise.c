/* Shifts and scales each row of a table. */
#include "../timed.h"

KERNEL void normalise(float *out, const float *in, const float *mean, const float *scale, int rows, int width) {
    for (int row = 0; row < rows; row++)
        for (int i = 0; i < width; i++) out[row * width + i] = (in[row * width + i] - mean[row]) * scale[row];
}

float in[4000], out[4000], mean[20], scale[20];

int main(void) {
    FILL(in, 100);
    FILL(mean, 50);
    FILL(scale, 4);
    REPEAT(900) normalise(out, in, mean, scale, hidden(20), hidden(200));
    return DIGEST(out);
}
