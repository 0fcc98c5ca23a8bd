/* One of each thing that tuning could change about an object, and code that it can shrink. */
#include "ballast.h"

unsigned char received[64], sent[64], saved[64];
static void move(unsigned char *to, const unsigned char *from, unsigned n) {
  unsigned k = 0;
  do to[k] = from[k]; while (++k != n);
}
void echo(unsigned n) { move(sent, received, n); }
void keep(unsigned n) { move(saved, received, n); }

struct flash { volatile unsigned key, control, status, address; };
__attribute__((section(".ramfunc"))) static void start(struct flash *f, unsigned operation) {
  f->control = operation;
  f->key = 0xa5;
  while (f->status & 1) {}
}
void erase(struct flash *f, unsigned at) { f->address = at; start(f, 2); }
void program(struct flash *f, unsigned at) { f->address = at + 4; start(f, 1); }

const char *spell(int k) {
  switch (k) {
  case 0: return "zero"; case 1: return "one"; case 2: return "two"; case 3: return "three";
  case 4: return "four"; case 5: return "five"; case 6: return "six"; default: return "many";
  }
}

void release(int *), work(int *);
void guarded(void) { __attribute__((cleanup(release))) int held = 1; work(&held); }
__attribute__((constructor)) static void prepare(void) { work(0); }
__attribute__((weak)) int hook(void) { return 1; }
__attribute__((visibility("hidden"))) int within(void) { return hook(); }

/* No pass can improve on these, so only a lost setting changes them. */
int witness_atomic(int *p) { return __atomic_fetch_add(p, 1, __ATOMIC_SEQ_CST); }
float witness_fused(float a, float b, float c) { return a * b + c; }
void witness_vector(int *restrict a, int *restrict b) {
  a[0] += b[0]; a[1] += b[1]; a[2] += b[2]; a[3] += b[3];
}
extern __thread int own;
int witness_thread(void) { return own; }
