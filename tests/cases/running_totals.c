/* Totals that a loop carries through nested branches. */
#include <stdio.h>

static volatile int count = 20;

int main(void) {
    int small = 0, middle = 0, large = 0;
    for (int i = 0; i < count; i++) {
        if (i < 12) {
            if (i < 5)
                small += i;
            else
                middle += i;
        } else {
            large += i;
        }
    }
    printf("%d %d %d\n", small, middle, large);
    return 0;
}
