/* Graphs: breadth-first search over compressed rows. */
#include "kernels.h"

int bfs(const struct graph *graph, int start, int *depth, int *queue) {
    int head = 0, tail = 0;
    for (int node = 0; node < graph->nodes; node++) depth[node] = -1;
    depth[queue[tail++] = start] = 0;
    while (head < tail) {
        int node = queue[head++];
        for (int edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            if (depth[graph->target[edge]] < 0) {
                depth[graph->target[edge]] = depth[node] + 1;
                queue[tail++] = graph->target[edge];
            }
    }
    return depth[queue[tail - 1]] + tail;
}
