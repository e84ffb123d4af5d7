/* Attention, cut into tasks: a few queries, and the cells that they see. */

#include "attention.h"

#define MASKED 0xfc00 /* minus infinity in 16 bits */
#define RUN 16        /* cells that are passed over at once if no query sees them */

/* Queries count by slice of the batch, then by token, then by head of those that share keys. */
INLINE const uint16_t *mask_of(const tensor *node, int64_t token) {
    const int64_t tokens = node->src[0]->ne[1];
    return at(node->src[3], token % tokens, 0, token / tokens);
}

/* Whether most of a token's cells are seen already. Queries that go together all pay for each
 * other's cells, so unrelated cases are better apart. */
static bool fits_in(const tensor *node, int64_t token, const uint64_t *seen) {
    const tensor *lists = node->src[5];
    const uint16_t *row = mask_of(node, token);
    const int64_t columns = node->src[3]->ne[0];
    int32_t lead = 16; /* so that the first tokens of a prompt stay together */
    if (lists) {
        const int32_t *cell_of = at(lists, token / node->src[0]->ne[1], 0, 0);
        for (int64_t c = 0; c < columns; c++)
            if (row[c] != MASKED) lead += seen[cell_of[c]] ? 1 : -1;
    } else {
        for (int64_t c = 0; c < columns; c++) lead += (row[c] != MASKED) * (2 * (seen[c] != 0) - 1);
    }
    return lead >= 0;
}

static void mark_cells(const tensor *node, int64_t token, uint64_t bits, uint64_t *restrict seen) {
    const tensor *lists = node->src[5];
    const uint16_t *row = mask_of(node, token);
    const int64_t columns = node->src[3]->ne[0];
    if (lists) {
        const int32_t *cell_of = at(lists, token / node->src[0]->ne[1], 0, 0);
        for (int64_t c = 0; c < columns; c++)
            if (row[c] != MASKED) seen[cell_of[c]] |= bits;
    } else {
        for (int64_t c = 0; c < columns; c++) seen[c] |= row[c] == MASKED ? 0 : bits;
    }
}

/* Takes up to `most` queries from `first` on, and lists their cells. */
static void gather(const tensor *node, int64_t first, int most, int64_t sharing, gathering *g) {
    const int64_t cells = node->src[5] ? node->src[1]->ne[1] : node->src[3]->ne[0];
    uint64_t *restrict seen = g->seen;
    memset(seen, 0, (cells + RUN) * sizeof *seen);
    g->count = 0;
    for (int64_t token = first / sharing; g->count < most; token++) {
        if (g->count && !fits_in(node, token, seen)) break;
        const int end = least((token + 1) * sharing - first, most);
        mark_cells(node, token, (1ull << end) - (1ull << g->count), seen);
        g->count = end;
    }
    int64_t length = 0;
    for (int64_t start = 0; start < cells; start += RUN) {
        uint64_t any = 0;
        for (int c = 0; c < RUN; c++) any |= seen[start + c];
        for (int64_t c = start; any && c < start + RUN; c++) {
            g->cells[length] = c;
            seen[length] = seen[c];
            length += seen[c] != 0;
        }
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
    gathering g = {.type = k->type,
                   .key_stride = k->nb[1],
                   .value_stride = v->nb[1],
                   .key_width = k->ne[0],
                   .value_width = v->ne[0],
                   .scale = given->b ? given->a / given->b : given->a,
                   .cap = given->b,
                   .cells = borrow(room * sizeof *g.cells),
                   .seen = borrow(room * sizeof *g.seen),
                   .work = borrow(work * sizeof(float))};
    /* Fewer go together if threads would otherwise have no task. */
    const int most = queries * heads < threads * MOST_QUERIES ? (MOST_QUERIES + 2) / 3 : MOST_QUERIES;
    for (int64_t first = 0, task = 0; first < queries; first += g.count) {
        gather(node, first, least(most, queries - first), sharing, &g);
        for (int64_t head = 0; head < heads; head++) {
            if (task++ % threads != thread) continue;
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
    }
    give_back(g.cells);
    give_back(g.seen);
    give_back(g.work);
}
