/* Disjoint sets with path halving. */
#include "../timed.h"

static int root(int *parent, int at) {
    while (parent[at] != at) at = parent[at] = parent[parent[at]];
    return at;
}

KERNEL int join_all(int *parent, int count, const int *pairs, int length) {
    for (int i = 0; i < count; i++) parent[i] = i;
    for (int i = 0; i < length; i += 2) {
        int a = root(parent, pairs[i]), b = root(parent, pairs[i + 1]);
        if (a != b) parent[a] = b, count--;
    }
    return count;
}

int parent[20000], pairs[50000];

int main(void) {
    int sum = 0;
    FILL(pairs, 20000);
    REPEAT(2) sum += join_all(parent, hidden(20000), pairs, hidden(50000));
    return sum;
}
