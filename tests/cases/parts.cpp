// What a function's body may hold that taking it out of its module could upset.
#include <cstdio>
#include <stdexcept>

static int table_of(int k) {
  switch (k) { case 0: return 11; case 1: return 5; case 2: return 97; case 3: return 3; }
  return 0;
}
__attribute__((noinline)) static int interpret(const unsigned char *code) {
  static void *const steps[] = {&&add, &&twice, &&end};
  int sum = 1;
  goto *steps[*code++];
add: sum += table_of(*code++); goto *steps[*code++];
twice: sum *= 2; goto *steps[*code++];
end: return sum;
}
struct Noisy { const char *name; ~Noisy() { std::printf("~%s ", name); } };
__attribute__((noinline)) static int checked(int n) {
  Noisy guard{"checked"};
  if (n > 100) throw std::range_error("large");
  return n;
}
extern "C" int dispatch(int k, int n) {
  switch (k) {
    case 0: return std::printf("a%d ", n);
    case 1: return checked(n) + 1;
    case 2: return checked(n * n);
    case 3: return std::puts("d");
    case 4: return n / 7;
    default: return 0;
  }
}
extern "C" int other_name(int, int) __attribute__((alias("dispatch")));

int main(int count, char **) {
  const unsigned char code[] = {0, (unsigned char)(count + 1), 1, 0, 3, 2};
  for (int k = 0; k < 6; k++) {
    try { std::printf("%d ", other_name(k, interpret(code) % 50 + 11)); }
    catch (const std::exception &error) { std::printf("%s ", error.what()); }
  }
}
