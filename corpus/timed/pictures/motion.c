/* Block matching by summed absolute differences. */
#include "../timed.h"

KERNEL int motion(const uint8_t *block, const uint8_t *frame, int stride, int size, int range) {
    int best = 1 << 30;
    for (int shift = 0; shift < range; shift++) {
        int sum = 0;
        for (int y = 0; y < size; y++)
            for (int x = 0; x < size; x++) {
                int difference = block[y * stride + x] - frame[y * stride + x + shift];
                sum += difference < 0 ? -difference : difference;
            }
        if (sum < best) best = sum;
    }
    return best;
}

uint8_t a[8192], b[8192];

int main(void) {
    int sum = 0;
    FILL(a, 256);
    FILL(b, 256);
    REPEAT(100) sum += motion(a + repeat, b, hidden(256), hidden(24), hidden(60));
    return sum;
}
