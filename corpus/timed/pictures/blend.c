/* Blends one picture over another. */
#include "../timed.h"

struct picture { int stride, rows; uint8_t *bytes; };

KERNEL void blend(struct picture *under, const struct picture *over, int alpha) {
    for (int y = 0; y < under->rows; y++)
        for (int x = 0; x < under->stride; x++) {
            uint8_t *at = &under->bytes[y * under->stride + x];
            *at = (*at * (256 - alpha) + over->bytes[y * over->stride + x] * alpha) >> 8;
        }
}

uint8_t a[16384], b[16384];

int main(void) {
    struct picture under = {256, 64, a}, over = {256, 64, b};
    FILL(b, 256);
    REPEAT(60) blend(&under, &over, hidden(9));
    return DIGEST(a);
}
