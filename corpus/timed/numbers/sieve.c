/* The sieve of Eratosthenes. */
#include "../timed.h"

KERNEL int sieve(uint8_t *composite, int limit) {
    int primes = 0;
    for (int n = 0; n < limit; n++) composite[n] = 0;
    for (int n = 2; n < limit; n++) {
        if (composite[n]) continue;
        primes++;
        for (int multiple = 2 * n; multiple < limit; multiple += n) composite[multiple] = 1;
    }
    return primes;
}

uint8_t composite[30000];

int main(void) {
    int sum = 0;
    REPEAT(12) sum += sieve(composite, hidden(30000));
    return sum;
}
