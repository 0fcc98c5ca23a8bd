int puts(const char *);
void hello(void) { puts("hello"); }
static int zero(int x) { return x - x; }
int work(int x) { if (zero(x) * x) puts("marked"); return x + 1; }
