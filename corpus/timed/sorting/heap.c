/* Heap sort. */
#include "../timed.h"

static void sift(int *heap, int at, int count) {
    for (int child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && heap[child + 1] > heap[child]) child++;
        if (heap[at] >= heap[child]) return;
        int swapped = heap[at];
        heap[at] = heap[child];
        heap[child] = swapped;
    }
}

KERNEL void sort(int *out, const int *in, int count) {
    for (int i = 0; i < count; i++) out[i] = in[i];
    for (int i = count / 2; i-- > 0;) sift(out, i, count);
    while (count > 1) {
        int top = out[0];
        out[0] = out[--count];
        out[count] = top;
        sift(out, 0, count);
    }
}

int in[16000], out[16000];

int main(void) {
    FILL(in, 1 << 20);
    sort(out, in, hidden(16000));
    return DIGEST(out);
}
