/* Unites two bit sets, and counts the members. */
#include "../timed.h"

struct set { uint64_t words, *bits; };

KERNEL int unite(struct set *into, const struct set *other) {
    int members = 0;
    for (uint64_t i = 0; i < into->words; i++) into->bits[i] |= other->bits[i] << (i & 31);
    for (uint64_t i = 0; i < into->words; i++) members += __builtin_popcountll(into->bits[i]);
    return members;
}

uint64_t a[1000], b[1000];

int main(void) {
    struct set into = {1000, a}, other = {1000, b};
    int sum = 0;
    FILL(b, 1u << 31);
    REPEAT(600) sum += unite(&into, &other);
    return sum;
}
