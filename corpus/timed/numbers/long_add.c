/* Adds numbers of many limbs. */
#include "../timed.h"

KERNEL uint32_t add(uint32_t *sum, const uint32_t *other, int limbs) {
    uint64_t carry = 0;
    for (int i = 0; i < limbs; i++) {
        carry += (uint64_t)sum[i] + other[i];
        sum[i] = (uint32_t)carry;
        carry >>= 32;
    }
    return (uint32_t)carry;
}

uint32_t a[1000], b[1000];

int main(void) {
    FILL(b, 1u << 31);
    REPEAT(1500) add(a, b, hidden(1000));
    return DIGEST(a);
}
