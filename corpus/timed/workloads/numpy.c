/* LAPACK's routines as f2c translates them. */
#include "../workload.h"

int dlasrt_(char *, int *, double *, int *);
int dlasr_(char *, char *, char *, int *, int *, double *, double *, double *, int *);
double dlange_(char *, int *, int *, double *, int *, double *);
int dlaswp_(int *, double *, int *, int *, int *, int *, int *);
int dlamrg_(int *, int *, double *, int *, int *, int *);
int dlacpy_(char *, int *, int *, double *, int *, double *, int *);

static double matrix[64 * 64], work[64 * 64];
static int side = 64, one = 1, status;

int xerbla_(char *routine, int *argument) { abort(); }

WORKLOAD(sort) {
    int count = LENGTH(matrix);
    FILL(matrix, 1000000);
    REPEAT(5) {
        memcpy(work, matrix, sizeof matrix);
        dlasrt_("I", &count, work, &status);
    }
    return DIGEST(work);
}

WORKLOAD(plane_rotations) {
    double cosines[64], sines[64];
    FILL(matrix, 100);
    EACH(i, 64) cosines[i] = 0.6, sines[i] = i % 2 ? 0.8 : -0.8;
    REPEAT(180) dlasr_(repeat % 2 ? "L" : "R", "V", "F", &side, &side, cosines, sines, matrix, &side);
    return DIGEST(matrix);
}

WORKLOAD(norms) {
    double norms[4];
    FILL_WITH_SOUND(matrix, 100);
    REPEAT(55) EACH(i, 4) norms[i] = dlange_(&"M1IF"[i], &side, &side, matrix, &side, work);
    return DIGEST(norms);
}

WORKLOAD(swap_rows) {
    static int pivots[64];
    FILL(matrix, 100);
    ONCE EACH(i, 64) pivots[i] = 1 + draw(64);
    REPEAT(220) dlaswp_(&side, matrix, &side, &one, &side, pivots, &one);
    return DIGEST(matrix);
}

WORKLOAD(merge) {
    static int order[64 * 64];
    int half = LENGTH(matrix) / 2;
    ONCE EACH(i, LENGTH(matrix)) matrix[i] = (i % half ? matrix[i - 1] : 0) + draw(100);
    REPEAT(170) dlamrg_(&half, &half, matrix, &one, &one, order);
    return DIGEST(order);
}

WORKLOAD(copy_triangle) {
    FILL(matrix, 100);
    REPEAT(780) dlacpy_(repeat % 2 ? "U" : "L", &side, &side, matrix, &side, work, &side);
    return DIGEST(work);
}
