/* Stencil: a three-by-three filter on a grey image. */
#include "kernels.h"

void convolve(struct image *out, const struct image *in, const int *weights) {
    for (int y = 1; y < in->height - 1; y++)
        for (int x = 1; x < in->width - 1; x++) {
            int sum = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    sum += weights[dy * 3 + dx + 4] * in->pixels[(y + dy) * in->width + x + dx];
            sum >>= 4;
            out->pixels[y * out->width + x] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
        }
}
