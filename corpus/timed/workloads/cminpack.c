/* MINPACK's factorisations and updates. */
#include "../workload.h"
#include "cminpack.h"

enum { SIDE = 48 };
static double given[SIDE * SIDE], matrix[SIDE * SIDE], first[SIDE], second[SIDE], work[SIDE];
static int order[SIDE];

HELPER double *fresh_matrix(void) {
    ONCE EACH(i, LENGTH(given)) given[i] = draw(2000) / 1000.0 - 1 + (i % (SIDE + 1) ? 0 : 9);
    EACH(i, SIDE) order[i] = i + 1;
    return memcpy(matrix, given, sizeof given);
}

WORKLOAD(factorise) {
    REPEAT(15) qrfac(SIDE, SIDE, fresh_matrix(), SIDE, 1, order, SIDE, first, second, work);
    return DIGEST(matrix);
}

WORKLOAD(solve) {
    REPEAT(25) qrsolv(SIDE, fresh_matrix(), SIDE, order, given, given + SIDE, first, second, work);
    return DIGEST(first);
}

WORKLOAD(form_orthogonal) {
    REPEAT(20) qform(SIDE, SIDE, fresh_matrix(), SIDE, work);
    return DIGEST(matrix);
}

WORKLOAD(rotate) {
    fresh_matrix();
    REPEAT(250) r1mpyq(SIDE, SIDE, matrix, SIDE, given, given + SIDE);
    return DIGEST(matrix);
}

WORKLOAD(covariance) {
    REPEAT(35) covar(SIDE, fresh_matrix(), SIDE, order, 1e-9, work);
    return DIGEST(matrix);
}
