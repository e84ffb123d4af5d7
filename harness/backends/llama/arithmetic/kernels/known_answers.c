/* Every operation on fixed inputs. known_answers.py holds the digests that they must give. */

#include "nodes.h"

#define ROOM 65536 /* numbers in each array */
#define ROWS 37    /* whole tiles and a part of one */
#define WIDTH 512

typedef struct {
    uint64_t state, digest;
    void (*report)(const char *name, uint64_t digest);
    float a[ROOM], b[ROOM], out[ROOM];
    uint16_t halves[ROOM];
    uint8_t bytes[4 * ROOM];
} bench;

static uint32_t draw(bench *b) {
    b->state = b->state * 6364136223846793005u + 1442695040888963407u;
    return b->state >> 32;
}

static void absorb(bench *b, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        b->digest = (b->digest ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
}

static void conclude(bench *b, const char *name) {
    b->report(name, b->digest);
    b->digest = b->state = 1;
}

#define CHECK(node, ...)                                                                           \
    do {                                                                                           \
        COMPUTE(node, __VA_ARGS__);                                                                \
        absorb(b, (node).data, (node).nb[3]);                                                      \
    } while (0)

static tensor floats_in(float *data, int64_t n0, int64_t n1, int64_t n2) {
    return shaped(GGML_TYPE_F32, data, n0, n1, n2);
}

/* Random bytes, but for any two that would be a scale that is not a number. */
static void draw_weights(bench *b, enum ggml_type type, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        const uint8_t byte = draw(b);
        const bool exponent = type == GGML_TYPE_MXFP4 ? i % 17 == 0 : i % 2;
        const bool clear =
            format_of(type).bytes && type != GGML_TYPE_MXFP4 ? (byte & 0x7c) == 0x7c : true;
        b->bytes[i] = exponent && clear ? byte & (type == GGML_TYPE_MXFP4 ? 0x87 : 0xbf) : byte;
    }
}

static void products(bench *b, enum ggml_type type, const char *name) {
    int32_t chosen[] = {1, 0, 1, 1, 0, 1}, rows[] = {0, 17, ROWS - 1};
    tensor weights = shaped(type, b->bytes, WIDTH, ROWS, 2);
    draw_weights(b, type, weights.nb[3]);
    for (int count = 1; count < 8; count += 6) {
        tensor in = floats_in(b->a, WIDTH, count, 2), out = floats_in(b->out, ROWS, count, 2);
        CHECK(out, MUL_MAT, .sources = {&weights, &in});
    }
    tensor ids = shaped(GGML_TYPE_I32, chosen, 2, 3, 1), in = floats_in(b->a, WIDTH, 1, 3);
    CHECK(floats_in(b->out, ROWS, 2, 3), MUL_MAT_ID, .sources = {&weights, &in, &ids});
    ids = shaped(GGML_TYPE_I32, rows, 3, 1, 1);
    CHECK(floats_in(b->out, WIDTH, 3, 1), GET_ROWS, .sources = {&weights, &ids});
    conclude(b, name);
}

/* Enough tokens to share panels. The first has groups that reach both ends of their range. */
static void batch(bench *b, enum ggml_type type) {
    enum { COUNT = 15, HALF = WIDTH / 2 };
    float numbers[COUNT * HALF];
    memcpy(numbers, b->a, sizeof numbers);
    for (int k = 0; k < HALF; k += 2) numbers[k + 1] = -numbers[k];
    tensor weights = shaped(type, b->bytes, HALF, ROWS, 1), in = floats_in(numbers, HALF, COUNT, 1);
    draw_weights(b, type, weights.nb[3]);
    CHECK(floats_in(b->out, ROWS, COUNT, 1), MUL_MAT, .sources = {&weights, &in});
}

static void attention(bench *b, enum ggml_type type, const char *name) {
    enum { CELLS = 41, HEAD = 64, TOKENS = 7 };
    int64_t places[2 * CELLS];
    uint16_t hidden[TOKENS * CELLS];
    for (int i = 0; i < 2 * CELLS; i++) places[i] = 2 * CELLS - 1 - i;
    for (int i = 0; i < TOKENS * CELLS; i++) hidden[i] = i % CELLS && draw(b) % 3 == 0 ? 0xfc00 : 0;
    tensor fresh = floats_in(b->a, 2 * HEAD, 2 * CELLS, 1), sinks = floats_in(b->b, 6, 1, 1);
    tensor ids = shaped(GGML_TYPE_I64, places, 2 * CELLS, 1, 1);
    CHECK(shaped(type, b->halves, 2 * HEAD, 2 * CELLS, 1), SET_ROWS, .sources = {&fresh, &ids});
    tensor k = by_head(shaped(type, b->halves, HEAD, 2, CELLS)), v = k;
    v.data = (char *)k.data + k.nb[3];
    for (int count = 1; count <= TOKENS; count += TOKENS - 1) {
        tensor q = by_head(floats_in(b->b, HEAD, 6, count)),
               out = floats_in(b->out, HEAD, 6, count);
        tensor mask = shaped(GGML_TYPE_F16, hidden, CELLS, count, 1);
        CHECK(out, FLASH_ATTN_EXT, .sources = {&q, &k, &v, &mask}, .parameters = {REAL(0.03f)});
        CHECK(out, FLASH_ATTN_EXT, .sources = {&q, &k, &v, &mask, &sinks},
              .parameters = {REAL(0.03f), REAL(0), REAL(5)});
    }
    conclude(b, name);
}

static void hadamard(bench *b) {
    for (int width = 64; width <= 256; width *= 4) {
        tensor matrix = floats_in(b->b, width, width, 1), in = floats_in(b->a, width, 5, 1);
        CHECK(floats_in(b->out, width, 5, 1), MUL_MAT, .sources = {&matrix, &in},
              .parameters = {[1] = WHOLE(GGML_HINT_SRC0_IS_HADAMARD)});
    }
    conclude(b, "hadamard");
}

static void rotations(bench *b) {
    int32_t places[] = {0, 77, 131071, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    const int modes[] = {GGML_ROPE_TYPE_NORMAL, GGML_ROPE_TYPE_NEOX, GGML_ROPE_TYPE_MROPE,
                         GGML_ROPE_TYPE_IMROPE};
    float by[32];
    for (int i = 0; i < 32; i++) by[i] = 1 + i / 4.0f;
    tensor in = floats_in(b->a, 80, 2, 3), divisors = floats_in(by, 32, 1, 1);
    tensor positions = shaped(GGML_TYPE_I32, places, 12, 1, 1);
    for (int i = 0; i < 8; i++)
        CHECK(floats_in(b->out, 80, 2, 3), ROPE,
              .sources = {&in, &positions, i % 3 ? NULL : &divisors},
              .parameters = {[1] = WHOLE(64),
                             WHOLE(modes[i % 4]),
                             WHOLE(i % 2),
                             WHOLE(4096),
                             REAL(1e5f),
                             REAL(0.25f),
                             REAL(i / 4),
                             REAL(1),
                             REAL(32),
                             REAL(1),
                             WHOLE(11),
                             WHOLE(9),
                             WHOLE(7),
                             WHOLE(2)});
    conclude(b, "rotation");
}

static void elements(bench *b) {
    const enum ggml_op binary[] = {GGML_OP_ADD, GGML_OP_SUB, GGML_OP_MUL, GGML_OP_DIV};
    const int unary[] = {GGML_UNARY_OP_SILU, GGML_UNARY_OP_GELU,     GGML_UNARY_OP_SIGMOID,
                         GGML_UNARY_OP_TANH, GGML_UNARY_OP_SOFTPLUS, GGML_UNARY_OP_RELU};
    const int gates[] = {GGML_GLU_OP_SWIGLU, GGML_GLU_OP_GEGLU, GGML_GLU_OP_SWIGLU_OAI};
    tensor x = floats_in(b->a, 203, 5, 1), y = floats_in(b->b, 203, 5, 1);
    tensor out = floats_in(b->out, 203, 5, 1), taps = floats_in(b->b, 4, 5, 1);
    for (int i = 0; i < 4; i++) {
        compute(out, (recipe){.op = binary[i], .sources = {&x, &y}});
        absorb(b, out.data, out.nb[3]);
    }
    for (int i = 0; i < 6; i++) CHECK(out, UNARY, .sources = {&x}, .parameters = {WHOLE(unary[i])});
    for (int i = 0; i < 3; i++)
        CHECK(out, GLU, .sources = {&x, &y},
              .parameters = {WHOLE(gates[i]), WHOLE(0), REAL(1.702f), REAL(7)});
    CHECK(out, SCALE, .sources = {&x}, .parameters = {REAL(0.3f), REAL(0.7f)});
    CHECK(out, SCALE, .sources = {&x}, .parameters = {REAL(0x1p-126f)}); /* subnormal results */
    CHECK(out, CLAMP, .sources = {&x}, .parameters = {REAL(-1), REAL(2)});
    CHECK(floats_in(b->out, 5, 200, 1), SSM_CONV, .sources = {&x, &taps});
    conclude(b, "elements");

    CHECK(out, RMS_NORM, .sources = {&x}, .parameters = {REAL(1e-5f)});
    CHECK(out, NORM, .sources = {&x}, .parameters = {REAL(1e-5f)});
    CHECK(out, SOFT_MAX, .sources = {&x}, .parameters = {REAL(0.7f)});
    CHECK(floats_in(b->out, 1, 5, 1), SUM_ROWS, .sources = {&x});
    CHECK(shaped(GGML_TYPE_I32, b->out, 203, 5, 1), ARGSORT, .sources = {&x},
          .parameters = {WHOLE(GGML_SORT_ORDER_DESC)});
    conclude(b, "rows");
}

static void sampling(bench *b) {
    enum { COUNT = 1003 };
    double scores[COUNT];
    int64_t ids[COUNT];
    for (int i = 0; i < COUNT; i++) scores[i] = b->a[i], ids[i] = 131 * i;
    log_probabilities(b->a, COUNT, b->out);
    add_noise(scores, ids, COUNT, 0x0123456789abcdef, 0.8);
    absorb(b, b->out, COUNT * sizeof *b->out);
    absorb(b, scores, sizeof scores);
    conclude(b, "sampling");
}

static void recurrence(bench *b) {
    enum { HEAD = 24, TOKENS = 5 };
    float keys[HEAD * TOKENS], gates[2 * TOKENS], rates[2 * TOKENS];
    for (int i = 0; i < HEAD * TOKENS; i++) keys[i] = b->b[i] / 8;
    for (int i = 0; i < 2 * TOKENS; i++) gates[i] = -i / 7.0f, rates[i] = 1 - i / 11.0f;
    tensor q = floats_in(b->a, HEAD, 1, TOKENS), k = floats_in(keys, HEAD, 1, TOKENS);
    tensor v = floats_in(b->a + 999, HEAD, 2, TOKENS), state = floats_in(b->b + 999, HEAD, HEAD, 2);
    tensor gate = floats_in(gates, 1, 2, TOKENS), rate = floats_in(rates, 1, 2, TOKENS);
    CHECK(floats_in(b->out, 2 * HEAD, TOKENS + HEAD, 1), GATED_DELTA_NET,
          .sources = {&q, &k, &v, &gate, &rate, &state}, .parameters = {WHOLE(1)});
    conclude(b, "recurrence");
}

static void state_spaces(bench *b) {
    enum { STATE = 24, HEIGHT = 3, HEADS = 4, TOKENS = 5 };
    float decays[STATE * HEADS];
    int32_t slot = 1;
    for (int i = 0; i < STATE * HEADS; i++) decays[i] = -(i + 1) / 9.0f;
    tensor states = floats_in(b->b + 999, STATE, HEIGHT, HEADS);
    tensor x = floats_in(b->a, HEIGHT, HEADS, TOKENS), steps = floats_in(b->b, HEADS, TOKENS, 1);
    tensor keys = floats_in(b->b + 99, STATE, 2, TOKENS), ids = shaped(GGML_TYPE_I32, &slot, 1, 1, 1);
    tensor queries = floats_in(b->a + 99, STATE, 2, TOKENS);
    states.ne[3] = 2;
    for (int each = 1; each <= STATE; each += STATE - 1) {
        tensor rates = floats_in(decays, each, HEADS, 1);
        CHECK(floats_in(b->out, HEIGHT * HEADS * (TOKENS + STATE), 1, 1), SSM_SCAN,
              .sources = {&states, &x, &steps, &rates, &keys, &queries, &ids},
              .parameters = {WHOLE(1)});
    }
    conclude(b, "scan");
}

static void moments(bench *b) {
    tensor x = floats_in(b->a, 203, 5, 1), squares = floats_in(b->out, 203, 5, 1);
    CHECK(floats_in(b->out, 1, 5, 1), MEAN, .sources = {&x});
    CHECK(squares, SQR, .sources = {&x});
    CHECK(squares, SQRT, .sources = {&squares});
    conclude(b, "moments");
}

static void constants(bench *b) {
    float rises[] = {1, 1.06931f, 1.69078f};
    int32_t places[] = {0, 77, 131071};
    tensor in = floats_in(b->a, 64, 2, 3), out = floats_in(b->out, 64, 2, 3);
    tensor positions = shaped(GGML_TYPE_I32, places, 3, 1, 1), theirs = floats_in(rises, 1, 1, 3);
    strcpy(theirs.name, "inp_attn_scale");
    CHECK(out, MUL, .sources = {&in, &theirs}, .model = {.temperature = 0.1f});
    CHECK(out, ROPE, .sources = {&in, &positions}, .model = {.yarn_size = 0.8f},
          .parameters = {[1] = WHOLE(64),
                         [4] = WHOLE(4096),
                         REAL(1e5f),
                         REAL(0.25f),
                         REAL(1),
                         REAL(0.8000001f),
                         REAL(32),
                         REAL(1)});
    conclude(b, "constants");
}

void known_answers(void (*report)(const char *name, uint64_t digest)) {
    bench *b = borrow(sizeof *b);
    b->digest = b->state = 1;
    b->report = report;
    for (int i = 0; i < ROOM; i++) { /* from 2^-9 to 2^7, of either sign; mostly small */
        const uint32_t first = draw(b), second = draw(b);
        b->a[i] = float_of((first & 0x807fffff) | (118 + (first >> 23 & (i % 16 ? 7 : 15))) << 23);
        b->b[i] = float_of((second & 0x807fffff) | (122 + (second >> 23 & 7)) << 23);
    }
    memset(b->a + 4 * GROUP, 0, GROUP * sizeof(float));
    products(b, GGML_TYPE_F32, "F32");
    products(b, GGML_TYPE_F16, "F16");
    products(b, GGML_TYPE_BF16, "BF16");
#define X(name, ...) products(b, GGML_TYPE_##name, #name);
    FORMATS(X)
#undef X
    attention(b, GGML_TYPE_F16, "attention");
    rotations(b);
    elements(b);
    sampling(b);
    recurrence(b);
    state_spaces(b);
    moments(b);
    constants(b);
#define X(name, ...) batch(b, GGML_TYPE_##name);
    FORMATS(X)
#undef X
    conclude(b, "batches");
    attention(b, GGML_TYPE_Q8_0, "q8_0 cache");
    attention(b, GGML_TYPE_Q4_0, "q4_0 cache");
    hadamard(b);
    give_back(b);
}
