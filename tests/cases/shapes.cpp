extern "C" int printf(const char *, ...);

struct Shape {
    virtual int area() const = 0;
    virtual const char *name() const = 0;
    virtual void explain() const = 0;
};

struct Square : Shape {
    int area() const override { return 9; }
    const char *name() const override { return "square"; }
    void explain() const override { printf("never called"); }
};

struct Dot : Shape {
    int area() const override { return 0; }
    const char *name() const override { return "dot"; }
    void explain() const override { printf("never called either"); }
};

static Square square;
static Dot dot;
static Shape *volatile shapes[] = {&dot, &square};

int main(int count, char **) { printf("%s %d\n", shapes[count]->name(), shapes[count]->area()); }
