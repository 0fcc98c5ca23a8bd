/* Counts the values in each bin. */
#include "../timed.h"

struct bins { int shift, total, *counts; };

KERNEL void tally(struct bins *bins, const int *values, int count) {
    for (int i = 0; i < count; i++) {
        bins->counts[values[i] >> bins->shift]++;
        bins->total += values[i] & 1;
    }
}

int values[8000], counts[256];

int main(void) {
    struct bins bins = {4, 0, counts};
    FILL(values, 4096);
    REPEAT(150) tally(&bins, values, hidden(8000));
    return DIGEST(counts) ^ bins.total;
}
