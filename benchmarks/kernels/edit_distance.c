/* Dynamic programming: Levenshtein distance. */
#include "kernels.h"

int edit_distance(const char *a, int n, const char *b, int m, int *previous, int *current) {
    for (int j = 0; j <= m; j++) previous[j] = j;
    for (int i = 1; i <= n; i++) {
        current[0] = i;
        for (int j = 1; j <= m; j++) {
            int best = previous[j - 1] + (a[i - 1] != b[j - 1]);
            if (previous[j] + 1 < best) best = previous[j] + 1;
            if (current[j - 1] + 1 < best) best = current[j - 1] + 1;
            current[j] = best;
        }
        int *swapped = previous;
        previous = current;
        current = swapped;
    }
    return previous[m];
}
