/* Escape times of the Mandelbrot set. */
#include "../timed.h"

KERNEL void mandelbrot(uint8_t *out, int side, int most) {
    for (int row = 0; row < side; row++)
        for (int column = 0; column < side; column++) {
            double cx = 3.0 * column / side - 2, cy = 3.0 * row / side - 1.5, x = 0, y = 0;
            int steps = 0;
            for (; steps < most && x * x + y * y < 4; steps++) {
                double next = x * x - y * y + cx;
                y = 2 * x * y + cy;
                x = next;
            }
            out[row * side + column] = steps;
        }
}

uint8_t out[19600];

int main(void) {
    mandelbrot(out, hidden(140), hidden(100));
    return DIGEST(out);
}
