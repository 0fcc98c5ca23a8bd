/* `driver NAME` runs one kernel for some tens of milliseconds, and prints a digest of its results. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

static uint64_t seed = 1, sum;

static uint32_t draw(uint32_t below) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(((seed >> 32) * below) >> 32);
}

static void note(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++) sum = sum * 31 + ((const uint8_t *)data)[i];
}

static double *reals(int count) {
    double *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++) values[i] = draw(1000) / 1000.0;
    return values;
}

static int *integers(int count, int below) {
    int *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++) values[i] = 1 + draw(below);
    return values;
}

static char *text(int count, const char *alphabet) {
    char *letters = malloc(count);
    uint32_t choices = strlen(alphabet);
    for (int i = 0; i < count; i++) letters[i] = alphabet[draw(choices)];
    return letters;
}

#define REPEAT(times) for (int repeat = 0; repeat < times; repeat++)
#define KERNEL(name) if (argc == 2 && strcmp(argv[1], #name) == 0)

int main(int argc, char **argv) {
    KERNEL(gemm) {
        double *a = reals(120 * 120), *b = reals(120 * 120), *c = reals(120 * 120);
        REPEAT(16) gemm(120, 1.5, 0.5, c, a, b);
        note(c, 120 * 120 * sizeof *c);
    }
    KERNEL(bicg) {
        double *a = reals(200 * 200), *s = reals(200), *q = reals(200), *p = reals(200), *r = reals(200);
        REPEAT(500) bicg(200, a, s, q, p, r);
        note(s, 200 * sizeof *s), note(q, 200 * sizeof *q);
    }
    KERNEL(lu) {
        double *a = reals(150 * 150), *copy = reals(150 * 150);
        for (int i = 0; i < 150; i++) a[i * 151] += 150;
        REPEAT(40) lu(150, memcpy(copy, a, 150 * 150 * sizeof *a));
        note(copy, 150 * 150 * sizeof *a);
    }
    KERNEL(jacobi) {
        double *a = reals(130 * 130), *b = reals(130 * 130);
        jacobi(130, 3000, a, b);
        note(a, 130 * 130 * sizeof *a);
    }
    KERNEL(convolve) {
        struct image in = {320, 240, (uint8_t *)text(320 * 240, "\x01\x30\x70\xb0\xff")};
        struct image out = {320, 240, calloc(320, 240)};
        int weights[] = {-1, 2, -1, 3, 12, 3, -1, 0, -1};
        REPEAT(100) convolve(&out, &in, weights);
        note(out.pixels, 320 * 240);
    }
    KERNEL(edit_distance) {
        char *a = text(2000, "acgt"), *b = text(2000, "acgt");
        REPEAT(5) sum += edit_distance(a, 2000, b, 2000, integers(2001, 1), integers(2001, 1));
    }
    KERNEL(knapsack) {
        int *weight = integers(500, 200), *value = integers(500, 900), *best = integers(8001, 1);
        REPEAT(12) sum += knapsack(500, weight, value, 8000, best);
    }
    KERNEL(floyd) {
        int *path = integers(200 * 200, 1000), *copy = integers(200 * 200, 1);
        REPEAT(6) floyd(200, memcpy(copy, path, 200 * 200 * sizeof *path));
        note(copy, 200 * 200 * sizeof *path);
    }
    KERNEL(bfs) {
        struct graph graph = {20000, integers(20001, 11), integers(220000, 19999)};
        int *depth = integers(20000, 1), *queue = integers(20000, 1);
        graph.first[0] = 0;
        for (int node = 0; node < 20000; node++) graph.first[node + 1] += graph.first[node];
        REPEAT(40) sum += bfs(&graph, repeat, depth, queue);
    }
    KERNEL(hash_table) {
        uint32_t *keys = (uint32_t *)integers(60000, 20000);
        struct slot *slots = calloc(1 << 15, sizeof *slots);
        REPEAT(60) sum += hash_table(keys, 60000, slots, (1 << 15) - 1);
    }
    KERNEL(digest) {
        uint32_t *state = (uint32_t *)integers(8, 1 << 30), *words = (uint32_t *)integers(8000, 1 << 30);
        REPEAT(1200) digest(state, words, 1000);
        note(state, 8 * sizeof *state);
    }
    KERNEL(search) {
        char *letters = text(200000, "abcdefgh");
        REPEAT(50) sum += search(letters, 200000, letters + 100 * repeat, 5, integers(5, 1));
    }
    KERNEL(word_count) {
        char *letters = text(200000, "etaoinshrdluETAOIN.,   \t\n");
        struct counts counts = {0};
        REPEAT(50) word_count(letters, 200000, &counts);
        note(&counts, sizeof counts);
    }
    printf("%llu\n", (unsigned long long)sum);
    return sum == 0;
}
