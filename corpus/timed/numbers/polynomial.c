/* Multiplies two polynomials modulo a power of two. */
#include "../timed.h"

KERNEL void product(uint32_t *out, const uint32_t *a, const uint32_t *b, int terms) {
    for (int i = 0; i < 2 * terms; i++) out[i] = 0;
    for (int i = 0; i < terms; i++)
        for (int j = 0; j < terms; j++) out[i + j] += a[i] * b[j];
}

uint32_t a[500], b[500], out[1000];

int main(void) {
    FILL(a, 9999);
    FILL(b, 9999);
    REPEAT(10) product(out, a, b, hidden(500));
    return DIGEST(out);
}
