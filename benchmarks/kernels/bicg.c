/* Dense algebra: the two products of a biconjugate-gradient step. */
#include "kernels.h"

void bicg(int n, const double *a, double *s, double *q, const double *p, const double *r) {
    for (int j = 0; j < n; j++) s[j] = 0;
    for (int i = 0; i < n; i++) {
        q[i] = 0;
        for (int j = 0; j < n; j++) {
            s[j] += r[i] * a[i * n + j];
            q[i] += a[i * n + j] * p[j];
        }
    }
}
