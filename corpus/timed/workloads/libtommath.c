/* LibTomMath's arithmetic on numbers of some thousand bits. */
#include "../workload.h"
#include "tommath_private.h"

static mp_int a, b, result;

HELPER void draw_number(mp_int *number, int digits) {
    number->dp = malloc(digits * sizeof(mp_digit));
    number->used = number->alloc = digits;
    EACH(i, digits) number->dp[i] = (mp_digit)draw(1 << 30) << 29 | draw(1 << 29) | 1;
}

HELPER void draw_numbers(int first, int second) {
    draw_number(&a, first);
    draw_number(&b, second);
    draw_number(&result, 1);
}

HELPER int digest_result(void) { return digest(result.dp, result.used * sizeof(mp_digit)); }

WORKLOAD(multiply_by_columns) {
    ONCE draw_numbers(60, 50);
    REPEAT(340) s_mp_mul_digs_fast(&a, &b, &result, 111);
    return digest_result();
}

WORKLOAD(square) {
    ONCE draw_numbers(70, 1);
    REPEAT(170) s_mp_sqr(&a, &result);
    return digest_result();
}

WORKLOAD(divide) {
    ONCE draw_numbers(70, 30);
    REPEAT(110) mp_div(&a, &b, &result, 0);
    return digest_result();
}

WORKLOAD(common_divisor) {
    ONCE draw_numbers(16, 16);
    REPEAT(50) mp_gcd(&a, &b, &result);
    return digest_result();
}

WORKLOAD(to_decimal) {
    static char text[600];
    ONCE draw_numbers(24, 1);
    REPEAT(20) mp_to_radix(&a, text, sizeof text, 0, 10);
    return DIGEST(text);
}

WORKLOAD(montgomery) {
    mp_digit rho;
    ONCE draw_numbers(63, 32);
    mp_montgomery_setup(&b, &rho);
    REPEAT(830) {
        mp_copy(&a, &result);
        s_mp_montgomery_reduce_fast(&result, &b, rho);
    }
    return digest_result();
}
