/* The fast Walsh-Hadamard transform. */
#include "../timed.h"

KERNEL void walsh(uint32_t *x, int count) {
    for (int span = 1; span < count; span *= 2)
        for (int start = 0; start < count; start += 2 * span)
            for (int i = start; i < start + span; i++) {
                uint32_t a = x[i], b = x[i + span];
                x[i] = a + b + 1;
                x[i + span] = a - b;
            }
}

uint32_t x[4096];

int main(void) {
    FILL(x, 999);
    REPEAT(70) walsh(x, hidden(4096));
    return DIGEST(x);
}
