/* SmolLM2-135M on the portable kernels alone, so that it runs where llama.cpp has not been built.
 *
 * transformer WEIGHTS < PLAN. The plan has each tensor's type and offset, the prompt, and the key
 * of the noise at each position. It answers at temperatures 0 and 0.8: each alone, then both at
 * once.
 */

#include <stdio.h>
#include <stdlib.h>

#include "nodes.h"

enum { LAYERS = 30, WIDTH = 576, INNER = 1536, HEAD = 64, HEADS = 9, SHARED = 3, WORDS = 49152 };
enum { CELLS = 64, ANSWER = 4, PROMPT = -1 };

static struct {
    tensor before, q, k, v, out, after, gate, up, down;
    uint16_t keys[CELLS * SHARED * HEAD], values[CELLS * SHARED * HEAD];
} layers[LAYERS];
static tensor embedding, final;
static int owners[CELLS], used; /* the answer that each cell belongs to */
static float logits[2][WORDS];

static unsigned long long next(void) {
    unsigned long long number;
    if (scanf("%llu", &number) != 1) exit(2);
    return number;
}

static tensor weights(FILE *file, int64_t width, int64_t rows) {
    tensor t = shaped(next(), NULL, width, rows, 1);
    t.data = borrow(t.nb[3]);
    if (fseek(file, next(), SEEK_SET) || fread(t.data, t.nb[3], 1, file) != 1) exit(2);
    return t;
}

static tensor array(int which, int64_t n0, int64_t n1, int64_t n2) {
    static float arrays[5][CELLS * INNER];
    return shaped(GGML_TYPE_F32, arrays[which], n0, n1, n2);
}

static void normalized(tensor out, tensor *in, tensor *factors) {
    COMPUTE(out, RMS_NORM, .sources = {in}, .parameters = {REAL(1e-5f)});
    COMPUTE(out, MUL, .sources = {&out, factors});
}

static void rotated(tensor heads, tensor *positions) {
    COMPUTE(heads, ROPE, .sources = {&heads, positions},
            .parameters = {[1] = WHOLE(HEAD), [5] = REAL(1e5f), REAL(1), REAL(0), REAL(1)});
}

static tensor cached(uint16_t *cache, tensor *fresh, tensor *cells) {
    COMPUTE(shaped(GGML_TYPE_F16, cache, SHARED * HEAD, CELLS, 1), SET_ROWS,
            .sources = {fresh, cells});
    return by_head(shaped(GGML_TYPE_F16, cache, HEAD, SHARED, CELLS));
}

static void evaluate(int n, int32_t *tokens, int32_t *places, const int *answers) {
    int64_t fresh[CELLS];
    uint16_t hidden[CELLS][CELLS];
    for (int row = 0; row < n; row++) {
        owners[fresh[row] = used++] = answers[row];
        for (int c = 0; c < CELLS; c++)
            hidden[row][c] =
                c < used && (owners[c] == PROMPT || owners[c] == answers[row]) ? 0 : 0xfc00;
    }
    tensor ids = shaped(GGML_TYPE_I32, tokens, n, 1, 1),
           positions = shaped(GGML_TYPE_I32, places, n, 1, 1);
    tensor cells = shaped(GGML_TYPE_I64, fresh, n, 1, 1),
           mask = shaped(GGML_TYPE_F16, hidden, CELLS, n, 1);
    tensor x = array(0, WIDTH, n, 1), a = array(1, WIDTH, n, 1), b = array(2, WIDTH, n, 1);
    tensor k = array(3, SHARED * HEAD, n, 1), v = array(4, SHARED * HEAD, n, 1);
    tensor gate = array(3, INNER, n, 1), up = array(4, INNER, n, 1);
    COMPUTE(x, GET_ROWS, .sources = {&embedding, &ids});
    for (int i = 0; i < LAYERS; i++) {
        normalized(a, &x, &layers[i].before);
        COMPUTE(b, MUL_MAT, .sources = {&layers[i].q, &a});
        COMPUTE(k, MUL_MAT, .sources = {&layers[i].k, &a});
        COMPUTE(v, MUL_MAT, .sources = {&layers[i].v, &a});
        rotated(array(2, HEAD, HEADS, n), &positions);
        rotated(array(3, HEAD, SHARED, n), &positions);
        tensor q = by_head(array(2, HEAD, HEADS, n));
        tensor keys = cached(layers[i].keys, &k, &cells),
               values = cached(layers[i].values, &v, &cells);
        COMPUTE(array(1, HEAD, HEADS, n), FLASH_ATTN_EXT, .sources = {&q, &keys, &values, &mask},
                .parameters = {REAL(0.125f)});
        COMPUTE(b, MUL_MAT, .sources = {&layers[i].out, &a});
        COMPUTE(x, ADD, .sources = {&x, &b});
        normalized(a, &x, &layers[i].after);
        COMPUTE(gate, MUL_MAT, .sources = {&layers[i].gate, &a});
        COMPUTE(up, MUL_MAT, .sources = {&layers[i].up, &a});
        COMPUTE(gate, GLU, .sources = {&gate, &up}, .parameters = {WHOLE(GGML_GLU_OP_SWIGLU)});
        COMPUTE(b, MUL_MAT, .sources = {&layers[i].down, &gate});
        COMPUTE(x, ADD, .sources = {&x, &b});
    }
    if (answers[0] == PROMPT) return;
    normalized(a, &x, &final);
    COMPUTE(shaped(GGML_TYPE_F32, logits, WORDS, n, 1), MUL_MAT, .sources = {&embedding, &a});
}

/* Prints the answer's number, the token and the bits of its log-probability. */
static int32_t choose(const float *row, int answer, uint64_t key) {
    static double scores[WORDS];
    static int64_t ids[WORDS];
    static float logprobs[WORDS];
    for (int id = 0; id < WORDS; id++) scores[id] = row[id], ids[id] = id;
    if (answer % 2) add_noise(scores, ids, WORDS, key, 0.8);
    int best = 0;
    for (int id = 1; id < WORDS; id++) best = scores[id] > scores[best] ? id : best;
    if (!log_probabilities(row, WORDS, logprobs)) exit(3);
    printf("%d %d %u\n", answer, best, (unsigned)bits_of(logprobs[best]));
    return best;
}

int main(int count, char **arguments) {
    FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
    if (!file) return 2;
    embedding = weights(file, WIDTH, WORDS);
    final = weights(file, WIDTH, 1);
    for (int i = 0; i < LAYERS; i++) {
        layers[i].before = weights(file, WIDTH, 1);
        layers[i].q = weights(file, WIDTH, WIDTH);
        layers[i].k = weights(file, WIDTH, SHARED * HEAD);
        layers[i].v = weights(file, WIDTH, SHARED * HEAD);
        layers[i].out = weights(file, WIDTH, WIDTH);
        layers[i].after = weights(file, WIDTH, 1);
        layers[i].gate = weights(file, WIDTH, INNER);
        layers[i].up = weights(file, WIDTH, INNER);
        layers[i].down = weights(file, INNER, WIDTH);
    }
    int32_t prompt[CELLS], places[CELLS];
    int answers[CELLS];
    uint64_t keys[ANSWER];
    const int length = next();
    if (length < 2 || length > CELLS - 4 * ANSWER) return 2;
    for (int i = 0; i < length; i++) prompt[i] = next(), places[i] = i, answers[i] = PROMPT;
    for (int i = 0; i < ANSWER; i++) keys[i] = next();
    evaluate(length - 1, prompt, places, answers);

    const int batches[][2] = {{0}, {1}, {2, 3}};
    for (int b = 0; b < 3; b++) {
        const int n = b < 2 ? 1 : 2;
        int32_t last[] = {prompt[length - 1], prompt[length - 1]};
        for (int i = 0; i < ANSWER; i++) {
            evaluate(n, last, (int32_t[]){length - 1 + i, length - 1 + i}, batches[b]);
            for (int row = 0; row < n; row++)
                last[row] = choose(logits[row], batches[b][row], keys[i]);
        }
    }
}
