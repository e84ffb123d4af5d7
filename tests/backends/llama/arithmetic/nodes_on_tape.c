/* A model's nodes, each with its inputs and its result, written here and computed again elsewhere.
 *
 * With RECORDER it is a library that stands before llama.cpp's cb_eval. Otherwise it is a program
 * that computes the nodes of the file that it is given, and prints how many gave the same bytes.
 */

#include <stdio.h>
#include <stdlib.h>

#include "operations.h"

/* A tensor's numbers may lie apart, so this is from its first byte to its last. */
typedef struct {
    tensor header;
    uint64_t bytes;
} entry;

#ifdef RECORDER
static FILE *tape;
static bool (*engine)(tensor *, bool, void *);
static bool pending;

void start(const char *path, void *hook) { tape = fopen(path, "wb"), engine = hook; }

void stop(void) { fclose(tape); }

static void put(const tensor *t, const tensor *header) {
    entry e = {0};
    if (t) {
        const format f = format_of(t->type);
        const size_t size = t->type == GGML_TYPE_F16 ? 2 : t->type == GGML_TYPE_I64 ? 8 : 4;
        e = (entry){*header, (t->ne[0] - 1) * t->nb[0] + size};
        if (f.bytes) e.bytes = t->ne[0] / f.weights * f.bytes;
        for (int i = 1; i < GGML_MAX_DIMS; i++) e.bytes += (t->ne[i] - 1) * t->nb[i];
    }
    fwrite(&e, sizeof e, 1, tape);
    if (t) fwrite(t->data, 1, e.bytes, tape);
}

/* It asks to see every node, so that all before a node are computed when it comes. */
bool record(tensor *node, bool asking, void *opened) {
    if (asking) {
        const tensor before = *node;
        engine(node, true, opened);
        pending = node->op == GGML_OP_CUSTOM && node->ne[0] && rows_of(node);
        for (int i = 0; pending && i < GGML_MAX_SRC; i++) put(node->src[i], node->src[i]);
        if (pending) put(node, &before);
        if (pending) fwrite(opened, sizeof(session), 1, tape);
    } else if (pending) {
        put(node, node);
    }
    return true;
}

#else
static entry get(FILE *tape) {
    entry e = {0};
    if (fread(&e, sizeof e, 1, tape) != 1) return (entry){0};
    e.header.data = malloc(e.bytes);
    if (fread(e.header.data, 1, e.bytes, tape) != e.bytes) abort();
    return e;
}

int main(int count, char **arguments) {
    FILE *tape = fopen(arguments[count - 1], "rb");
    int nodes = 0, same = 0;
    for (;; nodes++) {
        entry sources[GGML_MAX_SRC];
        for (int i = 0; i < GGML_MAX_SRC; i++) sources[i] = get(tape);
        entry node = get(tape);
        session s;
        if (fread(&s, sizeof s, 1, tape) != 1) break;
        s.traits = NULL; /* a function of the other process */
        entry expected = get(tape);
        for (int i = 0; i < GGML_MAX_SRC; i++)
            node.header.src[i] = sources[i].bytes ? &sources[i].header : NULL;
        if (take_over(&node.header, true, &s)) abort();
        ggml_custom_op_t compute;
        memcpy(&compute, node.header.op_params, sizeof compute);
        compute(&node.header, 0, 1, NULL);
        same += !memcmp(node.header.data, expected.header.data, node.bytes);
    }
    printf("%d %d\n", nodes, same);
}
#endif
