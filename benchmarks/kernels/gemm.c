/* Dense algebra: C = alpha A B + beta C. */
#include "kernels.h"

void gemm(int n, double alpha, double beta, double *c, const double *a, const double *b) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i * n + j] *= beta;
            for (int k = 0; k < n; k++) c[i * n + j] += alpha * a[i * n + k] * b[k * n + j];
        }
}
