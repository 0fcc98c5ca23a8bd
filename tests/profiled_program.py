"""A program whose object shows whether it was built with a profile."""

# clang inlines `seldom`, unless a profile says that it never runs.
WORK = """
int rand(void);
static int seldom(int x) { return x + rand() * rand() + rand() * rand() - rand() * rand(); }
static int twice(int x) { return 2 * x; }
static __attribute__((noinline)) int often(int x) { return x & 1 ? twice(x) : rand() & 1; }
int (*volatile step)(int) = often;
int work(int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++) sum += step(i);
  return n < 0 ? seldom(n) + seldom(sum) : sum & 1;
}
int other(int x) { return x ? rand() : 1; }
"""
# Only a child that never writes its counts does the work.
MAIN = """
int work(int), fork(void), wait(int *); void _exit(int);
volatile int turns = 9999;
int main(void) { if (!fork()) { work(turns); _exit(0); } wait(0); return 0; }
"""
