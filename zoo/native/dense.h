/* What the passes share: their calling convention, vectors, and linear layers on a tile of rows.
 *
 * The build defines LANES, which divides every width, so no loop has a partial vector. */

#include <stddef.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("clang loop unroll(full)")
#define ACROSS(column, width) for (ptrdiff_t column = 0; column < (width); column += LANES)
#define AT(address) (*(Vector *)(address))

enum { TILE = 96, PANEL = 2 * LANES, LINE = 16 };

typedef ptrdiff_t Size;
typedef float Vector __attribute__((ext_vector_type(LANES), aligned(4), may_alias));
typedef int Bits __attribute__((ext_vector_type(LANES)));

/* The next three mirror zoo/native/passes.py. */

typedef struct {
    const int *at;
    Size count;
} List;

typedef struct {
    const float *weight, *bias; /* [outputs, inputs] and [outputs], as in torch */
    float *weight_gradient, *bias_gradient;
    Size inputs, outputs;
    float *forwards, *backwards; /* the weight in panels, made by `prepare` */
} Layer;

typedef struct {
    Layer *layers;
    Size layer_count;
    const List *lists;
    Size list_count;
    const float *input;
    Size input_rows;
    float *output; /* zero at first, as are the gradients that a pass adds to */
    const float *output_gradient;
    float *input_gradient;
    float *workspace; /* what the forward pass leaves here, the backward pass finds */
} Call;

/* Hands out the workspace. Without one, it only counts. */
typedef struct {
    float *base;
    Size used;
} Arena;

INLINE float *take(Arena *arena, Size floats) {
    float *start = arena->base ? arena->base + arena->used : NULL;
    arena->used += (floats + LINE - 1) / LINE * LINE;
    return start;
}

INLINE Size least(Size a, Size b) { return a < b ? a : b; }

INLINE void clear(float *values, Size count) { ACROSS(i, count) AT(values + i) = 0; }

INLINE void copy(float *to, const float *from, Size count) {
    ACROSS(i, count) AT(to + i) = AT(from + i);
}

INLINE void add(float *to, const float *from, Size count) {
    ACROSS(i, count) AT(to + i) += AT(from + i);
}

/* Gradients fade over long sequences, and x86 is slow on subnormal numbers. */
INLINE unsigned flush_subnormals(void) {
#ifdef __x86_64__
    unsigned mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode | 0x8040);
    return mode;
#else
    return 0;
#endif
}

INLINE void restore_subnormals(unsigned mode) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(mode);
#endif
}

INLINE Vector where(Bits condition, Vector yes, Vector no) {
    return (Vector)((condition & (Bits)yes) | (~condition & (Bits)no));
}

/* e^-x is 2^n e^r with |r| <= ln(2) / 2, where Taylor's series is good to 2e-7. NaN stays NaN. */
INLINE Vector sigmoid(Vector x) {
    const Vector limit = 80.0f, shifter = 0x1.8p23f;
    x = where(x > limit, limit, x);
    x = where(x < -limit, -limit, x);
    Vector rounded = shifter - x * 1.44269504f;
    Vector r = (shifter - rounded) * 0.693147181f - x;
    Vector series = r * (1.0f / 720) + 1.0f / 120;
    series = ((series * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f;
    series = (series * r + 1.0f) * r + 1.0f;
    Vector power = (Vector)((((Bits)rounded + 127) & 255) << 23);
    return 1.0f / (series * power + 1.0f);
}

INLINE Vector tangent(Vector x) { return 2.0f * sigmoid(x + x) - 1.0f; }

/* c = a b. Each panel of b has PANEL columns. */
typedef struct {
    const float *a, *b;
    float *c;
    Size rows, columns, depth;
    Size a_row, a_step, b_step, b_panel, c_row;
    const float *bias; /* added to each row */
    const float *mask; /* shaped like c, which becomes zero where this is not positive */
    const float *soon; /* shaped like c: its next tile is fetched while this one is computed */
    int accumulate, relu;
} Product;

/* A block of c that stays in registers. Both of its sizes are constants where this is inlined. */
INLINE void block(const Product *p, Size row, Size column, const int rows, const int vectors) {
    Vector sums[6][8];
    const float *a = p->a + row * p->a_row, *b = p->b + column / PANEL * p->b_panel;
    const Size a_row = p->a_row, a_step = p->a_step, b_step = p->b_step, b_panel = p->b_panel;
    const Size c_row = p->c_row, corner = row * c_row + column;
    float *c = p->c + corner;
#define EACH UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < vectors; v++)
    if (p->soon) {
        const float *next = p->soon + corner + TILE * c_row;
        EACH if (v * LANES % LINE == 0) __builtin_prefetch(next + r * c_row + v * LANES, 0, 2);
    }
    if (p->bias) {
        EACH sums[r][v] = AT(p->bias + column + v * LANES);
    } else {
        EACH sums[r][v] = 0;
    }
#pragma clang loop unroll_count(4)
    for (Size k = p->depth; k > 0; k--, a += a_step, b += b_step) {
        EACH sums[r][v] += a[r * a_row] * AT(b + v / 2 * b_panel + v % 2 * LANES);
    }
    if (p->accumulate) {
        EACH sums[r][v] += AT(c + r * c_row + v * LANES);
    } else if (p->relu) {
        EACH sums[r][v] = where(sums[r][v] < 0, 0, sums[r][v]);
    } else if (p->mask) {
        const float *mask = p->mask + corner;
        EACH sums[r][v] = where(AT(mask + r * c_row + v * LANES) > 0, sums[r][v], 0);
    }
    EACH AT(c + r * c_row + v * LANES) = sums[r][v];
#undef EACH
}

INLINE void strip(const Product *p, Size row, Size column, Size end, const int rows,
                  const int vectors) {
    for (; column + vectors * LANES <= end; column += vectors * LANES)
        block(p, row, column, rows, vectors);
    for (; vectors > 4 && column + 4 * LANES <= end; column += 4 * LANES)
        block(p, row, column, rows, 4);
    for (; vectors > 2 && column + PANEL <= end; column += PANEL)
        block(p, row, column, rows, 2);
    if (column < end) block(p, row, column, rows, 1);
}

/* The fewer rows a block has, the wider it is, so that enough sums are under way at once. */
static void band(const Product *p, Size column, Size end) {
    for (Size row = 0, rows; row < p->rows; row += rows) {
        Size left = p->rows - row;
        rows = left == 7 || left == 8 ? 4 : least(left, 6);
        switch (rows) {
        case 6: strip(p, row, column, end, 6, 2); break;
        case 5: strip(p, row, column, end, 5, 2); break;
        case 4: strip(p, row, column, end, 4, 2); break;
        case 3: strip(p, row, column, end, 3, 4); break;
        case 2: strip(p, row, column, end, 2, 4); break;
        default: strip(p, row, column, end, 1, 8);
        }
    }
}

/* In bands of columns, if b would otherwise leave the first cache between two strips of rows. */
static void multiply(const Product *p) {
    Size width = p->columns;
    if (p->rows > 6 && p->depth * width > 8192) width = (4095 / (p->depth * PANEL) + 1) * PANEL;
    for (Size column = 0; column < p->columns; column += width)
        band(p, column, least(column + width, p->columns));
}

/* Give a layer room for its weight in panels. */
static void reserve(Layer *layer, Arena *arena) {
    layer->forwards = take(arena, layer->inputs * (layer->outputs + LANES));
    layer->backwards = take(arena, layer->outputs * (layer->inputs + LANES));
}

static void pack(float *to, const float *from, Size depth, Size columns, Size step, Size stride) {
    for (Size first = 0; first < columns; first += PANEL, to += depth * PANEL)
        for (Size k = 0; k < depth; k++)
            for (Size j = 0; j < least(PANEL, columns - first); j++)
                to[k * PANEL + j] = from[k * step + (first + j) * stride];
}

static void prepare(const Layer *layer) {
    pack(layer->forwards, layer->weight, layer->inputs, layer->outputs, 1, layer->inputs);
    pack(layer->backwards, layer->weight, layer->outputs, layer->inputs, layer->inputs, 1);
}

/* Below, x is [rows, inputs], and y is [rows, outputs] with `pitch` floats from row to row. */

enum Finish { STORE, RELU, ADD };

static void apply(const Layer *layer, const float *x, float *y, Size pitch, Size rows,
                  enum Finish finish) {
    multiply(&(Product){
        .a = x, .a_row = layer->inputs, .a_step = 1,
        .b = layer->forwards, .b_step = PANEL, .b_panel = layer->inputs * PANEL,
        .c = y, .c_row = pitch, .rows = rows, .columns = layer->outputs, .depth = layer->inputs,
        .bias = layer->bias, .soon = y, .accumulate = finish == ADD, .relu = finish == RELU});
}

/* From the gradient of y to that of x. With RELU, x came out of one, which is passed as well. */
static void pass_back(const Layer *layer, const float *x, float *dx, const float *dy, Size pitch,
                      Size rows, enum Finish finish) {
    multiply(&(Product){
        .a = dy, .a_row = pitch, .a_step = 1,
        .b = layer->backwards, .b_step = PANEL, .b_panel = layer->outputs * PANEL,
        .c = dx, .c_row = layer->inputs, .rows = rows, .columns = layer->inputs,
        .depth = layer->outputs, .soon = x,
        .accumulate = finish == ADD, .mask = finish == RELU ? x : NULL});
}

/* Add to the gradients of the weight and the bias. */
static void learn(const Layer *layer, const float *x, const float *dy, Size pitch, Size rows) {
    static const float one = 1;
    multiply(&(Product){
        .a = dy, .a_row = 1, .a_step = pitch, .b = x, .b_step = layer->inputs, .b_panel = PANEL,
        .c = layer->weight_gradient, .c_row = layer->inputs,
        .rows = layer->outputs, .columns = layer->inputs, .depth = rows, .accumulate = 1});
    multiply(&(Product){
        .a = &one, .b = dy, .b_step = pitch, .b_panel = PANEL, .c = layer->bias_gradient,
        .rows = 1, .columns = layer->outputs, .depth = rows, .accumulate = 1});
}

/* A pass defines these three. `lay_out` shares out the workspace, the same way every time. */

typedef struct Work Work;
static void lay_out(const Call *call, Arena *arena, void (*then)(const Work *));
static void run_forward(const Work *work);
static void run_backward(const Work *work);

static Size run(const Call *call, void (*pass)(const Work *)) {
    Arena arena = {call->workspace, 0};
    unsigned mode = flush_subnormals();
    lay_out(call, &arena, pass);
    restore_subnormals(mode);
    return arena.used;
}

EXPORT Size workspace(const Call *call) { return run(call, NULL); }
EXPORT void forward(const Call *call) { run(call, run_forward); }
EXPORT void backward(const Call *call) { run(call, run_backward); }
