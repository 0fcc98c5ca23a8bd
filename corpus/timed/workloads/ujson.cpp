/* The double-conversion library, which turns reals into digits and back. */
#include "../workload.h"
#include "bignum-dtoa.h"
#include "fast-dtoa.h"
#include "fixed-dtoa.h"
#include "strtod.h"

using namespace double_conversion;

static double reals[200];
static char digits[200][48];
static int length, point;

HELPER void draw_reals() { EACH(i, 200) reals[i] = (1 + draw(1 << 30)) / (1.0 + draw(1 << draw(30))); }

WORKLOAD(shortest_digits) {
    ONCE draw_reals();
    REPEAT(55) EACH(i, 200) FastDtoa(reals[i], FAST_DTOA_SHORTEST, 0, {digits[i], 48}, &length, &point);
    return DIGEST(digits);
}

WORKLOAD(fixed_digits) {
    ONCE draw_reals();
    REPEAT(110) EACH(i, 200) FastFixedDtoa(reals[i], 12, {digits[i], 48}, &length, &point);
    return DIGEST(digits);
}

WORKLOAD(exact_digits) {
    ONCE draw_reals();
    REPEAT(40) EACH(i, 50) BignumDtoa(reals[i], BIGNUM_DTOA_PRECISION, 25, {digits[i], 48}, &length, &point);
    return DIGEST(digits);
}

WORKLOAD(read_digits) {
    ONCE EACH(i, 200) EACH(at, 24) digits[i][at] = '1' + draw(9);
    REPEAT(140) EACH(i, 200) reals[i] = Strtod({digits[i], 5 + i % 19}, i - 100);
    return DIGEST(reals);
}
