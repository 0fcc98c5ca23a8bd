/* Stencil: five-point Jacobi relaxation. */
#include "kernels.h"

void jacobi(int n, int steps, double *from, double *to) {
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                int at = i * n + j;
                to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - n] + from[at + n]);
            }
        double *swapped = from;
        from = to;
        to = swapped;
    }
}
