/* Merges two sorted runs. */
#include "../timed.h"

KERNEL void merge(int *out, const int *a, const int *b, int count) {
    int i = 0, j = 0;
    while (i < count && j < count) *out++ = a[i] <= b[j] ? a[i++] : b[j++];
    while (i < count) *out++ = a[i++];
    while (j < count) *out++ = b[j++];
}

HELPER void accumulate(int *values, int count) {
    for (int i = 1; i < count; i++) values[i] += values[i - 1];
}

int a[40000], b[40000], out[80000], is_sorted;

int main(void) {
    FILL(a, 50);
    FILL(b, 50);
    if (!is_sorted++) accumulate(a, 40000), accumulate(b, 40000);
    REPEAT(5) merge(out, a, b, hidden(40000));
    return DIGEST(out);
}
