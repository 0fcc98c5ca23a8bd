/* Runs a timed program's `main` for some tens of milliseconds, and prints its first digest.
   The link needs --wrap=main. */
#include <stdio.h>

int __real_main(void);

int __wrap_main(void) {
    printf("%d\n", __real_main());
    for (int turn = 0; turn < 40; turn++) __real_main();
    return 0;
}
