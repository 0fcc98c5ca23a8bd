/* Graphs: all shortest paths, by Floyd and Warshall. */
#include "kernels.h"

void floyd(int n, int *path) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                int through = path[i * n + k] + path[k * n + j];
                path[i * n + j] = through < path[i * n + j] ? through : path[i * n + j];
            }
}
