/* ERFA's calendars, rotations and series. */
#include "../workload.h"
#include "erfa.h"

static double results[200][3];

WORKLOAD(calendar) {
    int year, month, day;
    REPEAT(150) EACH(i, 200) {
        eraJd2cal(2400000.5, 40000 + 97.3 * i, &year, &month, &day, results[i]);
        eraCal2jd(year, month, day, results[i] + 1, results[i] + 2);
    }
    return DIGEST(results);
}

WORKLOAD(rotations) {
    double turn[3][3] = {{0.36, 0.48, -0.8}, {-0.8, 0.6, 0}, {0.48, 0.64, 0.6}}, whole[3][3], place[3] = {1, 2, 3};
    eraIr(whole);
    REPEAT(290) EACH(i, 200) {
        eraRxr(turn, whole, whole);
        eraTrxp(whole, place, results[i]);
    }
    return DIGEST(results);
}

WORKLOAD(nutation) {
    REPEAT(40) EACH(i, 10) eraNut00b(2400000.5, 50000 + 31.7 * i, results[i], results[i] + 1);
    return DIGEST(results);
}

WORKLOAD(light_deflection) {
    eraLDBODY bodies[3] = {{0.00028574, 3e-10, {{-7.8, -5.6, -1.9}, {0.003, -0.004, -0.002}}},
                           {0.00095435, 3e-9, {{0.7, 4.6, 1.9}, {-0.007, 0.001, 0.001}}},
                           {1, 6e-6, {{-0.001, -0.002, -0.001}, {6e-6, -3e-7, -3e-7}}}};
    double observer[3] = {-0.97, -0.21, -0.09}, star[3] = {-0.76, -0.61, -0.22};
    REPEAT(50) EACH(i, 200) eraLdn(3, bodies, observer, star, results[i]);
    return DIGEST(results);
}
