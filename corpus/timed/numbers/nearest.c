/* The assignment step of k-means. */
#include "../timed.h"

KERNEL void assign(int *label, const float *points, const float *centres, int count, int k, int size) {
    for (int i = 0; i < count; i++) {
        float least = 1e30f;
        for (int c = 0; c < k; c++) {
            float distance = 0;
            for (int d = 0; d < size; d++) {
                float gap = points[i * size + d] - centres[c * size + d];
                distance += gap * gap;
            }
            if (distance < least) least = distance, label[i] = c;
        }
    }
}

float points[18000], centres[96];
int label[3000];

int main(void) {
    FILL(points, 100);
    FILL(centres, 100);
    REPEAT(5) assign(label, points, centres, hidden(3000), hidden(16), hidden(6));
    return DIGEST(label);
}
