/* The stacked LSTMs of zoo/models/lstm.py, on sequences sorted longest first and packed by step.
 *
 * Layers: the first LSTM's recurrent layer, then each further one's input and recurrent layers.
 * Lists: the token of each row, and the first row of each step with one more for the end.
 * Input: what each token adds to the first LSTM's gates. Output: each sequence's last state. */

#include "dense.h"

/* For each row of one LSTM. The backward pass turns `gates` into their gradients. */
typedef struct {
    float *gates, *cells, *before, *after;
} Kept;

struct Work {
    const Call *call;
    const int *tokens, *starts;
    Size steps, rows, depth, width, pitch;
    Kept *kept;
    float *d_states, *d_cells;
};

static void lay_out(const Call *call, Arena *arena, void (*then)(const Work *)) {
    const List *tokens = call->lists, *starts = tokens + 1;
    const Size depth = (call->layer_count + 1) / 2, width = call->layers->inputs;
    const Size rows = tokens->count;
    Kept kept[depth];
    /* Rows that lie a power of two apart would compete for a few sets of the cache. */
    Work w = {call, tokens->at, starts->at, starts->count - 1, rows, depth, width,
              4 * width + LINE, kept};
    for (Size i = 0; i < call->layer_count; i++) reserve(call->layers + i, arena);
    for (Size i = 0; i < depth; i++) {
        kept[i].gates = take(arena, rows * w.pitch);
        kept[i].cells = take(arena, rows * width);
        kept[i].before = take(arena, rows * width);
        kept[i].after = take(arena, rows * width);
    }
    w.d_states = take(arena, rows * width);
    w.d_cells = take(arena, starts->at[1] * width);
    if (then) then(&w);
}

/* How many sequences reach a step. */
INLINE Size live(const Work *w, Size step) {
    return step < w->steps ? w->starts[step + 1] - w->starts[step] : 0;
}

static void recur(const Work *w, Size level) {
    const Size h = w->width, pitch = w->pitch;
    const Layer *recurrent = w->call->layers + 2 * level;
    const Kept *kept = w->kept + level;
    clear(kept->before, live(w, 0) * h);
    for (Size step = 0, fed = 0; step < w->steps; step++) {
        const Size first = w->starts[step], rows = live(w, step), going_on = live(w, step + 1);
        for (Size more; fed < first + rows; fed += more) {
            float *gates = kept->gates + fed * pitch;
            more = level ? least(TILE, w->rows - fed) : 1;
            if (level)
                apply(recurrent - 1, kept[-1].after + fed * h, gates, pitch, more, STORE);
            else
                copy(gates, w->call->input + w->tokens[fed] * 4 * h, 4 * h);
        }
        apply(recurrent, kept->before + first * h, kept->gates + first * pitch, pitch, rows, ADD);
        for (Size r = 0; r < rows; r++) {
            float *in = kept->gates + (first + r) * pitch, *forget = in + h, *new = forget + h;
            float *out = new + h, *cell = kept->cells + (first + r) * h;
            float *after = kept->after + (first + r) * h;
            const float *old = step ? kept->cells + (w->starts[step - 1] + r) * h : kept->before;
            ACROSS(j, 2 * h) AT(in + j) = sigmoid(AT(in + j));
            ACROSS(j, h) AT(out + j) = sigmoid(AT(out + j));
            ACROSS(j, h) {
                Vector n = AT(new + j) = tangent(AT(new + j));
                AT(cell + j) = AT(forget + j) * AT(old + j) + AT(in + j) * n;
            }
            ACROSS(j, h) AT(after + j) = AT(out + j) * tangent(AT(cell + j));
            if (r < going_on)
                copy(kept->before + (first + rows + r) * h, after, h);
            else if (level == w->depth - 1)
                copy(w->call->output + r * h, after, h);
        }
    }
}

/* For rows whose gates have their gradients. Their `d_states` become those of the LSTM below. */
static void settle(const Work *w, Size level, Size first, Size rows) {
    const Size h = w->width, pitch = w->pitch;
    const Layer *recurrent = w->call->layers + 2 * level;
    const Kept *kept = w->kept + level;
    const float *d_gates = kept->gates + first * pitch;
    learn(recurrent, kept->before + first * h, d_gates, pitch, rows);
    if (level) {
        learn(recurrent - 1, kept[-1].after + first * h, d_gates, pitch, rows);
        pass_back(recurrent - 1, NULL, w->d_states + first * h, d_gates, pitch, rows, STORE);
    } else {
        for (Size r = 0; r < rows; r++)
            add(w->call->input_gradient + w->tokens[first + r] * 4 * h, d_gates + r * pitch, 4 * h);
    }
}

static void recur_back(const Work *w, Size level) {
    const Size h = w->width, pitch = w->pitch;
    const Kept *kept = w->kept + level;
    clear(w->d_cells, live(w, 0) * h);
    for (Size step = w->steps - 1, settled = w->rows; step >= 0; step--) {
        const Size first = w->starts[step], rows = live(w, step);
        for (Size r = 0; r < rows; r++) {
            float *gates = kept->gates + (first + r) * pitch, *d_cells = w->d_cells + r * h;
            const float *cell = kept->cells + (first + r) * h;
            const float *d_state = w->d_states + (first + r) * h;
            const float *old = step ? kept->cells + (w->starts[step - 1] + r) * h : kept->before;
            ACROSS(j, h) {
                Vector in = AT(gates + j), forget = AT(gates + h + j), n = AT(gates + 2 * h + j);
                Vector out = AT(gates + 3 * h + j), squashed = tangent(AT(cell + j));
                Vector d = AT(d_state + j) * out;
                Vector d_cell = AT(d_cells + j) + d * (1.0f - squashed * squashed);
                AT(gates + j) = d_cell * n * in * (1.0f - in);
                AT(gates + h + j) = d_cell * AT(old + j) * forget * (1.0f - forget);
                AT(gates + 2 * h + j) = d_cell * in * (1.0f - n * n);
                AT(gates + 3 * h + j) = d * squashed * (1.0f - out);
                AT(d_cells + j) = d_cell * forget;
            }
        }
        if (step)
            pass_back(w->call->layers + 2 * level, NULL, w->d_states + w->starts[step - 1] * h,
                      kept->gates + first * pitch, pitch, rows, ADD);
        for (Size more; settled - first >= (step ? TILE : 1); settled -= more) {
            more = least(TILE, settled - first);
            settle(w, level, settled - more, more);
        }
    }
}

static void run_forward(const Work *w) {
    for (Size i = 0; i < w->call->layer_count; i++) prepare(w->call->layers + i);
    for (Size level = 0; level < w->depth; level++) recur(w, level);
}

static void run_backward(const Work *w) {
    const Size h = w->width;
    clear(w->d_states, w->rows * h);
    for (Size step = 0; step < w->steps; step++)
        for (Size r = live(w, step + 1); r < live(w, step); r++)
            copy(w->d_states + (w->starts[step] + r) * h, w->call->output_gradient + r * h, h);
    for (Size level = w->depth - 1; level >= 0; level--) recur_back(w, level);
}
