/* A Fletcher checksum whose sums live in a context. */
#include "../timed.h"

struct sums { uint32_t plain, weighted; };

KERNEL void update(struct sums *sums, const uint8_t *data, int count) {
    for (int i = 0; i < count; i++) {
        sums->plain += data[i];
        sums->weighted += sums->plain;
    }
}

uint8_t data[16000];

int main(void) {
    struct sums sums = {0, 0};
    FILL(data, 256);
    REPEAT(100) update(&sums, data, hidden(16000));
    return (int)(sums.weighted >> 1);
}
