/* Transposes a square of pixels. */
#include "../timed.h"

KERNEL void transpose(uint32_t *out, const uint32_t *in, int side) {
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) out[x * side + y] = in[y * side + x];
}

uint32_t in[8100], out[8100];

int main(void) {
    FILL(in, 1 << 24);
    REPEAT(300) transpose(out, in, hidden(90));
    return DIGEST(out);
}
