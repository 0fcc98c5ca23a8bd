/* Box2D's tree of boxes, and its tests of contact. */
#include "../workload.h"
#include "box2d/b2_collision.h"
#include "box2d/b2_distance.h"
#include "box2d/b2_dynamic_tree.h"
#include "box2d/b2_polygon_shape.h"

static float results[200];

HELPER b2PolygonShape *octagon() {
    const b2Vec2 corners[] = {{2, 1}, {1, 2}, {-1, 2}, {-2, 1}, {-2, -1}, {-1, -2}, {1, -2}, {2, -1}};
    b2PolygonShape *shape = new b2PolygonShape;
    shape->Set(corners, 8);
    return shape;
}

HELPER b2Transform *draw_places() {
    b2Transform *places = new b2Transform[201];
    EACH(i, 201) places[i].Set({draw(60) / 10.f, draw(60) / 10.f}, draw(628) / 100.f);
    return places;
}

WORKLOAD(grow_tree) {
    static b2AABB *boxes;
    int height = 0;
    ONCE {
        boxes = new b2AABB[300];
        EACH(i, 300) {
            boxes[i].lowerBound.Set(draw(1000), draw(1000));
            boxes[i].upperBound = boxes[i].lowerBound + b2Vec2(1 + draw(30), 1 + draw(30));
        }
    }
    REPEAT(15) {
        b2DynamicTree tree;
        EACH(i, 300) tree.CreateProxy(boxes[i], nullptr);
        height += tree.GetHeight();
    }
    return height;
}

WORKLOAD(collide_polygons) {
    static b2PolygonShape *shape;
    static b2Transform *places;
    b2Manifold contact;
    ONCE shape = octagon(), places = draw_places();
    REPEAT(25) EACH(i, 200) {
        b2CollidePolygons(&contact, shape, places[i], shape, places[i + 1]);
        results[i] = contact.pointCount;
    }
    return DIGEST(results);
}

WORKLOAD(distance) {
    static b2PolygonShape *shape;
    static b2Transform *places;
    ONCE shape = octagon(), places = draw_places();
    b2DistanceInput pair;
    pair.proxyA.Set(shape, 0);
    pair.proxyB.Set(shape, 0);
    pair.useRadii = true;
    REPEAT(25) EACH(i, 200) {
        b2SimplexCache cache = {};
        b2DistanceOutput found;
        pair.transformA = places[i], pair.transformB = places[i + 1];
        b2Distance(&found, &cache, &pair);
        results[i] = found.distance;
    }
    return DIGEST(results);
}
