#pragma once
#include <stdint.h>

struct image { int width, height; uint8_t *pixels; };
struct graph { int nodes; int *first, *target; };
struct slot { uint32_t key, count; };
struct counts { int lines, words, letters; };

void gemm(int n, double alpha, double beta, double *c, const double *a, const double *b);
void bicg(int n, const double *a, double *s, double *q, const double *p, const double *r);
void lu(int n, double *a);
void jacobi(int n, int steps, double *from, double *to);
void convolve(struct image *out, const struct image *in, const int *weights);
int edit_distance(const char *a, int n, const char *b, int m, int *previous, int *current);
int knapsack(int items, const int *weight, const int *value, int capacity, int *best);
void floyd(int n, int *path);
int bfs(const struct graph *graph, int start, int *depth, int *queue);
int hash_table(const uint32_t *keys, int count, struct slot *slots, uint32_t mask);
void digest(uint32_t *state, const uint32_t *words, int blocks);
int search(const char *text, int length, const char *pattern, int size, int *border);
void word_count(const char *text, int length, struct counts *counts);
