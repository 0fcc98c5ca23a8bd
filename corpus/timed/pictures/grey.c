/* Colour to grey, with the weights in a table. */
#include "../timed.h"

KERNEL void grey(uint8_t *out, const uint8_t *rgb, const uint16_t *weights, int count) {
    for (int i = 0; i < count; i++)
        out[i] = (rgb[3 * i] * weights[0] + rgb[3 * i + 1] * weights[1] + rgb[3 * i + 2] * weights[2]) >> 8;
}

uint8_t rgb[24000], out[8000];
uint16_t weights[] = {77, 150, 29};

int main(void) {
    FILL(rgb, 256);
    REPEAT(130) grey(out, rgb, weights, hidden(8000));
    return DIGEST(out);
}
