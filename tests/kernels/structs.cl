typedef float real;
typedef struct { real x, y; } Point;
struct Body { Point at; struct { float4 colour; int tags[2]; }; union { int bits; real mass; } u; };
enum Mode { PLAIN, DAMPED = 4 };
__constant real weights[2] = {0.25f, 0.75f};

real elsewhere(real);
static real unused(real v) { return v * v; }
inline real reach(Point from, Point to) { return hypot(from.x - to.x, from.y - to.y); }
real pull(const __global struct Body* body, Point to) { return body->u.mass / reach(body->at, to); }

__kernel void forces(__global struct Body* bodies, __global real* out, int count, enum Mode mode) {
    const size_t me = get_global_id(0);
    Point here = {.x = bodies[me].at.x, .y = bodies[me].at.y};
    struct { real total; int seen; } sum = {0, 0};
    real step = 0, cache[DAMPED];
    for (int other = 0; other < count; other++) {
        if (other == me) continue;
        if (bodies[other].tags[0] < 0) goto done;
        step = pull(bodies + other, here) * weights[other & 1];
        cache[other % DAMPED] = step;
        sum.total += step;
    }
    switch (mode) {
        case DAMPED: sum.total *= (real)sizeof(Point); break;
        default: sum.seen++;
    }
done:
    out[me] = elsewhere(sum.total) + cache[0] + bodies[me].colour.w;
}
