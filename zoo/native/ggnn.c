/* Propagation and readout of zoo/models/ggnn.py, on a plan of zoo/models/refinement.py.
 *
 * Layers: the messages, the GRU's own half and its heard half, then the value's and the gate's.
 * Lists: a Round for each round, then the Members.
 * Input: the first state of each class. Output: [graphs, readout]. */

#include "dense.h"

typedef struct {
    List parents, senders, kinds, inboxes, inbox;
} Round;

typedef struct {
    List starts, graphs, counts;
} Members;

/* What a round keeps for the backward pass. `own` has a row for each earlier class. */
typedef struct {
    const float *before;
    Size earlier;
    float *own, *heard, *gates, *after;
} Kept;

struct Work {
    const Call *call;
    const Round *rounds;
    const Members *members;
    Size round_count, kinds, depth, state, readout;
    Layer *messages, *own, *heard, *perceptrons;
    Kept *kept;
    float **activations; /* of each layer of the two perceptrons */
    float *sent, *own_gradient, *state_gradients[2], *tiles[3];
};

static void lay_out(const Call *call, Arena *arena, void (*then)(const Work *)) {
    const Layer *all = call->layers;
    const Size state = all->inputs, kinds = all->outputs / state, layers = call->layer_count - 3;
    const Size count = (call->list_count - 3) / 5;
    const Round *rounds = (const Round *)call->lists;
    Layer messages[kinds];
    Kept kept[count];
    float *activations[layers];
    Work w = {call, rounds, (const Members *)(rounds + count), count, kinds, layers / 2, state,
              all[layers + 2].outputs, messages, call->layers + 1, call->layers + 2,
              call->layers + 3, kept, activations};

    Size widest = 0, most_sent = 0, classes = call->input_rows;
    for (Size k = 0; k < kinds; k++) {
        messages[k] = (Layer){all->weight + k * state * state, all->bias + k * state,
                              .inputs = state, .outputs = state};
        if (all->weight_gradient) {
            messages[k].weight_gradient = all->weight_gradient + k * state * state;
            messages[k].bias_gradient = all->bias_gradient + k * state;
        }
        reserve(messages + k, arena);
    }
    for (Size i = 1; i < call->layer_count; i++) {
        reserve(call->layers + i, arena);
        if (all[i].outputs > widest) widest = all[i].outputs;
    }
    for (Size t = 0; t < count; t++) {
        kept[t].before = t ? kept[t - 1].after : call->input;
        kept[t].earlier = classes;
        kept[t].own = take(arena, classes * 3 * state);
        classes = rounds[t].parents.count;
        kept[t].heard = take(arena, classes * state);
        kept[t].gates = take(arena, classes * 3 * state);
        kept[t].after = take(arena, classes * state);
        if (rounds[t].senders.count > most_sent) most_sent = rounds[t].senders.count;
    }
    for (Size i = 0; i < layers; i++)
        activations[i] = take(arena, classes * w.perceptrons[i].outputs);
    /* Refinement only splits classes, so the last round has the most. */
    w.sent = take(arena, most_sent * state);
    w.own_gradient = take(arena, classes * 3 * state);
    for (int i = 0; i < 2; i++) w.state_gradients[i] = take(arena, classes * state);
    for (int i = 0; i < 3; i++) w.tiles[i] = take(arena, TILE * widest);
    if (then) then(&w);
}

INLINE void gather(float *tile, const float *states, const int *which, Size rows, Size width) {
    for (Size r = 0; r < rows; r++) copy(tile + r * width, states + which[r] * width, width);
}

static void propagate(const Work *w, const Round *round, const Kept *kept) {
    const Size s = w->state;
    for (Size k = 0; k < w->kinds; k++)
        for (Size first = round->kinds.at[k], end = round->kinds.at[k + 1]; first < end;
             first += TILE) {
            Size rows = least(TILE, end - first);
            gather(w->tiles[0], kept->before, round->senders.at + first, rows, s);
            apply(w->messages + k, w->tiles[0], w->sent + first * s, s, rows, STORE);
        }
    apply(w->own, kept->before, kept->own, 3 * s, kept->earlier, STORE);

    const int *inboxes = round->inboxes.at, *inbox = round->inbox.at;
    const float *sent = w->sent;
    for (Size first = 0; first < round->parents.count; first += TILE) {
        const Size end = least(first + TILE, round->parents.count);
        float *heard = kept->heard;
        clear(heard + first * s, (end - first) * s);
        for (Size c = first; c < end; c++)
            for (Size m = inboxes[c], last = inboxes[c + 1]; m < last; m++)
                add(heard + c * s, sent + inbox[m] * s, s);
        apply(w->heard, heard + first * s, kept->gates + first * 3 * s, 3 * s, end - first, STORE);
        /* Two loops, since in one each step would wait for the long chain of the step before. */
        for (Size c = first; c < end; c++) {
            float *gates = kept->gates + c * 3 * s;
            const float *own = kept->own + round->parents.at[c] * 3 * s;
            ACROSS(j, 2 * s) AT(gates + j) = sigmoid(AT(gates + j) + AT(own + j));
        }
        for (Size c = first; c < end; c++) {
            float *reset = kept->gates + c * 3 * s, *keep = reset + s, *new = keep + s;
            const Size parent = round->parents.at[c];
            const float *own = kept->own + (parent * 3 + 2) * s, *old = kept->before + parent * s;
            float *after = kept->after + c * s;
            ACROSS(j, s) {
                Vector n = AT(new + j) = tangent(AT(new + j) + AT(reset + j) * AT(own + j));
                AT(after + j) = n + AT(keep + j) * (AT(old + j) - n);
            }
        }
    }
}

/* From the gradient of the states after a round to that of the states before it. */
static void propagate_back(const Work *w, const Round *round, const Kept *kept,
                           const float *d_after, float *d_before) {
    const Size s = w->state;
    const int *inboxes = round->inboxes.at, *inbox = round->inbox.at;
    float *d_sent = w->sent, *d_gates = w->tiles[0], *d_heard = w->tiles[1];
    clear(d_before, kept->earlier * s);
    clear(w->own_gradient, kept->earlier * 3 * s);
    clear(d_sent, round->senders.count * s);

    for (Size first = 0; first < round->parents.count; first += TILE) {
        const Size rows = least(TILE, round->parents.count - first);
        for (Size r = 0; r < rows; r++) {
            const Size c = first + r, parent = round->parents.at[c];
            const float *gates = kept->gates + c * 3 * s, *own = kept->own + parent * 3 * s;
            const float *old = kept->before + parent * s;
            float *d_gate = d_gates + r * 3 * s, *d_own = w->own_gradient + parent * 3 * s;
            ACROSS(j, s) {
                Vector reset = AT(gates + j), keep = AT(gates + s + j), n = AT(gates + 2 * s + j);
                Vector d = AT(d_after + c * s + j), passed = d * (1.0f - keep);
                Vector d_new = passed * (1.0f - n * n), d_own_new = d_new * reset;
                Vector d_keep = passed * keep * (AT(old + j) - n);
                Vector d_reset = d_own_new * (1.0f - reset) * AT(own + 2 * s + j);
                AT(d_gate + j) = d_reset;
                AT(d_gate + s + j) = d_keep;
                AT(d_gate + 2 * s + j) = d_new;
                AT(d_own + j) += d_reset;
                AT(d_own + s + j) += d_keep;
                AT(d_own + 2 * s + j) += d_own_new;
                AT(d_before + parent * s + j) += d * keep;
            }
        }
        pass_back(w->heard, kept->heard + first * s, d_heard, d_gates, 3 * s, rows, STORE);
        learn(w->heard, kept->heard + first * s, d_gates, 3 * s, rows);
        for (Size r = 0; r < rows; r++)
            for (Size m = inboxes[first + r], last = inboxes[first + r + 1]; m < last; m++)
                add(d_sent + inbox[m] * s, d_heard + r * s, s);
    }

    for (Size first = 0; first < kept->earlier; first += TILE) {
        const Size rows = least(TILE, kept->earlier - first);
        const float *d_own = w->own_gradient + first * 3 * s;
        pass_back(w->own, kept->before + first * s, d_before + first * s, d_own, 3 * s, rows, ADD);
        learn(w->own, kept->before + first * s, d_own, 3 * s, rows);
    }
    for (Size k = 0; k < w->kinds; k++)
        for (Size first = round->kinds.at[k], end = round->kinds.at[k + 1]; first < end;
             first += TILE) {
            const Size rows = least(TILE, end - first);
            const int *senders = round->senders.at + first;
            float *tile = w->tiles[0];
            pass_back(w->messages + k, NULL, tile, d_sent + first * s, s, rows, STORE);
            for (Size r = 0; r < rows; r++) add(d_before + senders[r] * s, tile + r * s, s);
            gather(tile, kept->before, senders, rows, s);
            learn(w->messages + k, tile, d_sent + first * s, s, rows);
        }
}

/* What layer i of the perceptrons is given, from class `first` on. */
INLINE const float *input_of(const Work *w, Size i, Size first) {
    const float *all = i % w->depth ? w->activations[i - 1] : w->kept[w->round_count - 1].after;
    return all + first * w->perceptrons[i].inputs;
}

static void read_out(const Work *w, Size first, Size rows) {
    const Size width = w->readout;
    const Members *members = w->members;
    for (Size i = 0; i < 2 * w->depth; i++) {
        const Layer *layer = w->perceptrons + i;
        apply(layer, input_of(w, i, first), w->activations[i] + first * layer->outputs,
              layer->outputs, rows, (i + 1) % w->depth ? RELU : STORE);
    }
    float *value = w->activations[w->depth - 1] + first * width;
    float *gate = w->activations[2 * w->depth - 1] + first * width;
    ACROSS(j, rows * width) AT(value + j) = tangent(AT(value + j));
    ACROSS(j, rows * width) AT(gate + j) = sigmoid(AT(gate + j));
    for (Size c = first; c < first + rows; c++, value += width, gate += width)
        for (Size m = members->starts.at[c]; m < members->starts.at[c + 1]; m++) {
            float *sum = w->call->output + members->graphs.at[m] * width;
            const float count = members->counts.at[m];
            ACROSS(j, width) AT(sum + j) += count * AT(value + j) * AT(gate + j);
        }
}

static void read_out_back(const Work *w, Size first, Size rows, float *d_states) {
    const Size width = w->readout;
    const Members *members = w->members;
    const float *value = w->activations[w->depth - 1] + first * width;
    const float *gate = w->activations[2 * w->depth - 1] + first * width;
    float *d_value = w->tiles[0], *d_gate = w->tiles[1], *spare = w->tiles[2];
    clear(d_value, rows * width);
    for (Size r = 0; r < rows; r++)
        for (Size m = members->starts.at[first + r]; m < members->starts.at[first + r + 1]; m++) {
            const float *d_sum = w->call->output_gradient + members->graphs.at[m] * width;
            const float count = members->counts.at[m];
            ACROSS(j, width) AT(d_value + r * width + j) += count * AT(d_sum + j);
        }
    ACROSS(j, rows * width) {
        Vector v = AT(value + j), g = AT(gate + j), d = AT(d_value + j) * g;
        AT(d_value + j) = d * (1.0f - v * v);
        AT(d_gate + j) = d * v * (1.0f - g);
    }
    for (Size side = 0; side < 2; side++) {
        float *dy = side ? d_gate : d_value;
        for (Size at = w->depth - 1; at >= 0; at--) {
            const Layer *layer = w->perceptrons + side * w->depth + at;
            const float *x = input_of(w, side * w->depth + at, first);
            float *dx = at ? spare : d_states + first * w->state;
            pass_back(layer, x, dx, dy, layer->outputs, rows, at ? RELU : side ? ADD : STORE);
            learn(layer, x, dy, layer->outputs, rows);
            if (at) spare = dy, dy = dx;
        }
    }
}

static void run_forward(const Work *w) {
    const Size classes = w->members->starts.count - 1;
    for (Size k = 0; k < w->kinds; k++) prepare(w->messages + k);
    for (Size i = 1; i < w->call->layer_count; i++) prepare(w->call->layers + i);
    for (Size t = 0; t < w->round_count; t++) propagate(w, w->rounds + t, w->kept + t);
    for (Size first = 0; first < classes; first += TILE)
        read_out(w, first, least(TILE, classes - first));
}

static void run_backward(const Work *w) {
    const Size classes = w->members->starts.count - 1;
    float *d_after = w->state_gradients[w->round_count % 2];
    for (Size first = 0; first < classes; first += TILE)
        read_out_back(w, first, least(TILE, classes - first), d_after);
    for (Size t = w->round_count - 1; t >= 0; t--) {
        float *d_before = t ? w->state_gradients[t % 2] : w->call->input_gradient;
        propagate_back(w, w->rounds + t, w->kept + t, d_after, d_before);
        d_after = d_before;
    }
}
