/* A sparse matrix times a vector. */
#include "../timed.h"

KERNEL void multiply(double *y, const double *x, const double *value, const int *column, int rows, int width) {
    for (int row = 0; row < rows; row++) {
        y[row] = 0;
        for (int k = row * width; k < (row + 1) * width; k++) y[row] += value[k] * x[column[k]];
    }
}

double x[500], y[500], value[10000];
int column[10000];

int main(void) {
    FILL(x, 9);
    FILL(value, 9);
    FILL(column, 500);
    REPEAT(150) multiply(y, x, value, column, hidden(500), hidden(20));
    return DIGEST(y);
}
