/* Matrix products, cut into tasks. Each output is one task's, so no cut can change a result. */

#include "operations.h"

#define TASKS_A_THREAD 4

matrix matrix_of(const tensor *weights, int64_t i2, int64_t i3, ggml_to_float_t decoder) {
    return (matrix){.type = weights->type,
                    .data = at(weights, 0, i2, i3),
                    .stride = weights->nb[1],
                    .rows = weights->ne[1],
                    .width = weights->ne[0],
                    .tiled = is_tiled(weights),
                    .decoder = decoder};
}

static int64_t ceiling(int64_t count, int64_t size) { return (count + size - 1) / size; }

static rounded *room_for(const tensor *weights, int64_t count) {
    if (!format_of(weights->type).bytes) return NULL;
    return borrow(count * (weights->ne[0] / GROUP) * sizeof(rounded));
}

static void round_tokens(tokens *batch, const tensor *weights) {
    if (!batch->groups) return;
#ifdef LANES
    vector_rounding(batch, weights->ne[0], weights->type);
#ifdef COUPLES
    batch->coupled = batch->count > FEW &&
                     couple(weights->type, batch->groups, batch->count * weights->ne[0] / GROUP);
#endif
#else
    reference_rounding(batch, weights->ne[0], weights->type);
#endif
}

/* Part `part` of `parts` of the matrix's rows. */
static void multiply_part(const matrix *m, int64_t part, int64_t parts, const tokens *batch) {
    const int64_t step = batch->groups && batch->count > FEW ? PANEL_ROWS : TILE_ROWS;
    const int64_t steps = ceiling(m->rows, step), first = steps * part / parts * step;
    const int64_t end = least(m->rows, steps * (part + 1) / parts * step);
#ifdef LANES
    (batch->groups ? integer_product : float_product)(m, first, end, batch);
#else
    reference_product(m, first, end, batch);
#endif
}

static int64_t take_task(settings *given, int threads) {
    return threads + __atomic_fetch_add(&given->next_task, 1, __ATOMIC_RELAXED);
}

void multiply(const tensor *node, settings *given, int thread, int threads) {
    const tensor *weights = node->src[0], *in = node->src[1];
    const int64_t size = ceiling(ceiling(in->ne[1], ceiling(in->ne[1], MOST_TOKENS)), 4) * 4;
    const int64_t each = ceiling(in->ne[1], size), batches = each * in->ne[2] * in->ne[3];
    /* A whole batch is rounded only once. The last ones are cut, so that threads end together. */
    const int64_t cut = least(batches, threads - 1), whole = batches - cut;
    const int64_t wanted = (size > FEW ? 4 : 1) * TASKS_A_THREAD * threads;
    const int64_t parts = cut ? least(ceiling(wanted, cut), ceiling(weights->ne[1], TILE_ROWS)) : 1;
    tokens batch = {.groups = room_for(weights, size)};
    for (int64_t task = thread, held = -1; task < whole + cut * parts;
         task = take_task(given, threads)) {
        const int64_t number = task < whole ? task : whole + (task - whole) / parts;
        const int64_t first = number % each * size, slice = number / each;
        const int64_t i2 = slice % in->ne[2], i3 = slice / in->ne[2];
        if (held != number) {
            held = number;
            batch.count = least(size, in->ne[1] - first);
            for (int t = 0; t < batch.count; t++) {
                batch.in[t] = at(in, first + t, i2, i3);
                batch.out[t] = at(node, first + t, i2, i3);
            }
            /* Each thread rounds for itself, which costs less than waiting for the others. */
            round_tokens(&batch, weights);
        }
        const matrix m = matrix_of(weights, i2 / (in->ne[2] / weights->ne[2]),
                                   i3 / (in->ne[3] / weights->ne[3]), given->decoder);
        if (task < whole) multiply_part(&m, 0, 1, &batch);
        else multiply_part(&m, (task - whole) % parts, parts, &batch);
    }
    give_back(batch.groups);
}

void multiply_by_experts(const tensor *node, settings *given, int thread, int threads) {
    const tensor *weights = node->src[0], *in = node->src[1], *ids = node->src[2];
    const int64_t choices = ids->ne[0] * ids->ne[1], experts = weights->ne[2];
    const int64_t parts = ceiling(TASKS_A_THREAD * threads, least(choices, experts));
    tokens batch = {.groups = room_for(weights, least(choices, MOST_TOKENS))};
    for (int64_t task = thread; task < experts * parts; task = take_task(given, threads)) {
        const matrix m = matrix_of(weights, task / parts, 0, given->decoder);
        for (int64_t choice = 0; choice < choices; choice++) {
            const int64_t slot = choice % ids->ne[0], token = choice / ids->ne[0];
            if (((const int32_t *)at(ids, token, 0, 0))[slot] == task / parts) {
                batch.in[batch.count] = at(in, slot % in->ne[1], token, 0);
                batch.out[batch.count++] = at(node, slot, token, 0);
            }
            if (batch.count == MOST_TOKENS || (batch.count && choice == choices - 1)) {
                round_tokens(&batch, weights);
                multiply_part(&m, task % parts, parts, &batch);
                batch.count = 0;
            }
        }
    }
    give_back(batch.groups);
}

void get_rows(const tensor *node, settings *given, int thread, int threads) {
    const tensor *table = node->src[0], *ids = node->src[1];
    FOR_OWN_ROWS (node) {
        const matrix m = matrix_of(table, i2, i3, given->decoder);
        decode_row(&m, *(const int32_t *)((char *)at(ids, i2, i3, 0) + i1 * ids->nb[0]), ROW(node));
    }
}
