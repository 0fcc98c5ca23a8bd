/* Dynamic programming: the 0/1 knapsack. */
#include "kernels.h"

int knapsack(int items, const int *weight, const int *value, int capacity, int *best) {
    for (int room = 0; room <= capacity; room++) best[room] = 0;
    for (int i = 0; i < items; i++)
        for (int room = capacity; room >= weight[i]; room--) {
            int with = best[room - weight[i]] + value[i];
            best[room] = with > best[room] ? with : best[room];
        }
    return best[capacity];
}
