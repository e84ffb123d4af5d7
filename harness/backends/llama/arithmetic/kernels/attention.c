/* Attention, cut into tasks: a few queries, and the cells that they see. */

#include "attention.h"

#define MASKED 0xfc00 /* minus infinity in 16 bits */
#ifdef LANES
#define AT_ONCE LANES
#else
#define AT_ONCE 1
#endif

/* Queries count by slice of the batch, then by token, then by head of those that share keys. */
static void list_cells(const tensor *node, int64_t first, int64_t sharing, gathering *g) {
    const tensor *mask = node->src[3], *lists = node->src[5];
    const int64_t tokens = node->src[0]->ne[1], columns = mask->ne[0];
    const int64_t cells = lists ? node->src[1]->ne[1] : columns;
    uint16_t *restrict seen = g->seen;
    memset(seen, 0, cells * sizeof *seen);
    for (int64_t token = first / sharing; token * sharing < first + g->count; token++) {
        const int64_t from = token * sharing - first, to = least(from + sharing, g->count);
        const uint16_t bits = (1 << to) - (from > 0 ? 1 << from : 1);
        const uint16_t *row = at(mask, token % tokens, 0, token / tokens);
        if (!lists) {
            for (int64_t c = 0; c < columns; c++) seen[c] |= row[c] == MASKED ? 0 : bits;
            continue;
        }
        const int32_t *cell_of = at(lists, token / tokens, 0, 0);
        for (int64_t c = 0; c < columns; c++)
            if (row[c] != MASKED) seen[cell_of[c]] |= bits;
    }
    int64_t length = 0;
    for (int64_t c = 0; c < cells; c++) {
        g->cells[length] = c;
        seen[length] = seen[c];
        length += seen[c] != 0;
    }
    for (int64_t c = length; c < length + SPARE; c++) {
        g->cells[c] = length ? g->cells[0] : 0;
        seen[c] = 0;
    }
    g->length = length;
}

static void run_kernel(const gathering *g) {
#ifdef LANES
    if (g->key_width % LANES == 0 && g->value_width % LANES == 0) {
        (2 * g->count > LANES ? wide_attention : narrow_attention)(g);
        return;
    }
#endif
    reference_attention(g);
}

void attend(const tensor *node, settings *given, int thread, int threads) {
    const tensor *q = node->src[0], *k = node->src[1], *v = node->src[2], *sinks = node->src[4];
    const int64_t heads = k->ne[2], sharing = q->ne[2] / heads;
    const int64_t queries = q->ne[3] * q->ne[1] * sharing, room = k->ne[1] + SPARE;
    const int64_t work = room * MOST_QUERIES + (k->ne[0] + v->ne[0]) * WORK_A_COLUMN;
    gathering g = {.key_stride = k->nb[1],
                   .value_stride = v->nb[1],
                   .key_width = k->ne[0],
                   .value_width = v->ne[0],
                   .scale = given->b ? given->a / given->b : given->a,
                   .cap = given->b,
                   .cells = borrow(room * sizeof *g.cells),
                   .seen = borrow(room * sizeof *g.seen),
                   .work = borrow(work * sizeof(float))};
    for (int64_t task = thread, listed = -1; task / heads * AT_ONCE < queries; task += threads) {
        const int64_t first = task / heads * AT_ONCE, head = task % heads;
        g.count = least(AT_ONCE, queries - first);
        if (listed != first) list_cells(node, listed = first, sharing, &g);
        g.keys = at(k, 0, head, 0);
        g.values = at(v, 0, head, 0);
        for (int n = 0; n < g.count; n++) {
            const int64_t own = head * sharing + (first + n) % sharing,
                          token = (first + n) / sharing;
            const int64_t row = token % q->ne[1], slice = token / q->ne[1];
            g.queries[n] = (query){at(q, row, own, slice), at(node, own, row, slice),
                                   sinks ? ((const float *)sinks->data)[own] : -ENDLESS};
        }
        run_kernel(&g);
    }
    give_back(g.cells);
    give_back(g.seen);
    give_back(g.work);
}
