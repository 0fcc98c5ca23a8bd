/* Moves particles under a uniform field. */
#include "../timed.h"

struct world { int count; double step, pull, *position, *speed; };

KERNEL void advance(struct world *world) {
    for (int i = 0; i < world->count; i++) {
        world->speed[i] += world->pull * world->step;
        world->position[i] += world->speed[i] * world->step;
    }
}

double position[1500], speed[1500];

int main(void) {
    struct world world = {1500, 0.01, -9.8, position, speed};
    FILL(speed, 50);
    REPEAT(1000) advance(&world);
    return DIGEST(position);
}
