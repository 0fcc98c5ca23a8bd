// Exceptions, virtual calls, templates and coroutines, with the order of every effect printed.
#include <coroutine>
extern "C" int printf(const char *, ...);

struct Trace {
    int id;
    explicit Trace(int id) : id(id) { printf("+%d ", id); }
    ~Trace() { printf("-%d ", id); }
};

struct Fault { int code; virtual int weight() const { return code; } virtual ~Fault() = default; };
struct Grave : Fault { explicit Grave(int c) { code = c; } int weight() const override { return code * 9; } };

struct Shape { virtual long area() const = 0; virtual ~Shape() { printf("~ "); } };
struct Named { virtual char name() const { return '?'; } };
struct Square : virtual Shape, Named {
    long side;
    explicit Square(long side) : side(side) {}
    long area() const override { if (side < 0) throw Grave(int(-side)); return side * side; }
    char name() const override { return 's'; }
};
template <int Times> struct Scaled : Square {
    using Square::Square;
    long area() const override { Trace trace(Times); return Times * Square::area(); }
};

template <class T, class... Rest> T largest(T first, Rest... rest) {
    ((first = rest > first ? rest : first), ...);
    return first;
}

template <class T> struct Stream {
    struct promise_type {
        T value;
        Stream get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(T next) { value = next; return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    std::coroutine_handle<promise_type> handle;
    bool next() { handle.resume(); return !handle.done(); }
    ~Stream() { handle.destroy(); }
};

Stream<long> areas(Shape *const *shapes, int count) {
    Trace trace(70);
    for (int i = 0; i < count; i++) {
        long area = -1;
        try { area = shapes[i]->area(); } catch (const Fault &fault) { if (fault.weight() > 30) throw; }
        co_yield area;
    }
}

int main(int argc, char **) {
    Shape *shapes[] = {new Square(argc + 2), new Scaled<4>(5), new Scaled<6>(-argc), new Scaled<8>(-7)};
    try {
        for (auto stream = areas(shapes, 4); stream.next();) printf("%ld ", stream.handle.promise().value);
    } catch (const Grave &grave) {
        printf("grave %d ", grave.weight());
    }
    printf("%c %d ", dynamic_cast<Named *>(shapes[1])->name(), largest(argc, 7, 3));
    for (Shape *shape : shapes) delete shape;
    printf("\n");
}
