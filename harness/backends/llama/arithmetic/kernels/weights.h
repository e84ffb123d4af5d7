/* Matrices of weights, and the activations that they are multiplied with. */
#pragma once

#include "ggml.h"
#include "numbers.h"
#include "target.h"

#define GROUP 32      /* activations that share a scale */
#define LARGEST 32767 /* of those, once rounded */
#define SMALLEST_PEAK 0x1p-100f
#if LANES == 8
#define MOST_TOKENS 128 /* multiplied at once; their results must fit in the first-level cache */
#else
#define MOST_TOKENS 64
#endif
#if LANES == 16
#define FEW 8 /* tokens, for which weights are unpacked in registers and not into a panel */
#else
#define FEW 4
#endif

/* A type whose weights are scale * integer + offset. A block is `lead` bytes, then whole 32-bit
 * words, then any that are left. */
typedef struct {
    int bytes, weights, lead;
    int span; /* weights that share a scale and an offset: 16 or 32 */
    bool offsets;
} format;

/* type, bytes, weights, lead, span, offsets */
#define FORMATS(X)                                                                                 \
    X(Q4_0, 18, 32, 2, 32, false)                                                                  \
    X(Q4_1, 20, 32, 0, 32, true)                                                                   \
    X(Q5_0, 22, 32, 2, 32, false)                                                                  \
    X(Q5_1, 24, 32, 0, 32, true)                                                                   \
    X(Q8_0, 34, 32, 2, 32, false)                                                                  \
    X(Q2_K, 84, 256, 0, 16, true)                                                                  \
    X(Q3_K, 110, 256, 0, 16, false)                                                                \
    X(Q4_K, 144, 256, 0, 32, true)                                                                 \
    X(Q5_K, 176, 256, 0, 32, true)                                                                 \
    X(Q6_K, 210, 256, 0, 16, false)                                                                \
    X(IQ4_NL, 18, 32, 2, 32, false)                                                                \
    X(IQ4_XS, 136, 256, 0, 32, false)                                                              \
    X(MXFP4, 17, 32, 1, 32, false)
#define LARGEST_BLOCK 210

/* All zero for any other type. */
INLINE format format_of(enum ggml_type type) {
    switch (type) {
#define X(name, ...)                                                                               \
    case GGML_TYPE_##name:                                                                         \
        return (format){__VA_ARGS__};
        FORMATS(X)
#undef X
    default:
        return (format){0};
    }
}

extern const int8_t IQ4_LEVELS[16], FP4_LEVELS[16];

typedef struct {
    enum ggml_type type;
    char *data;
    size_t stride;
    int64_t rows, width;
    bool tiled;              /* see tiles.c */
    ggml_to_float_t decoder; /* ggml's, for a type that is neither a format nor a plain number */
} matrix;

/* One group of a row of weights. Each half has its own scale and offset, or the same twice. */
typedef struct {
    int8_t integers[GROUP];
    float scales[2], offsets[2];
} weight_group;

/* One group of a token's activations, as 16-bit integers. */
typedef struct {
    int16_t integers[GROUP]; /* the one of column k is at PLACE(k) */
    float scale;
    float totals[2]; /* of each span: the sum of its integers, times the scale */
    /* For vector kernels: what each span's sum starts from, to undo the weights' bias. */
    uint32_t starts[2];
    uint32_t coupled_starts[2], awkward; /* see couples.c */
} rounded;
/* Of each four columns, the even ones come first: two shifts part a word's bytes in that way. */
#define PLACE(k) (((k) & ~3) | ((k) & 1) << 1 | ((k) & 2) >> 1)

/* Tokens to multiply. Group g of token t is groups[g * count + t], if the matrix has a format. */
typedef struct {
    int count;
    const float *in[MOST_TOKENS];
    float *out[MOST_TOKENS];
    rounded *groups;
    bool coupled;
} tokens;

/* formats.c */
void decode_group(enum ggml_type type, const uint8_t *block, int group, weight_group *out);
void decode_row(const matrix *m, int64_t row, float *out);

/* Each sets the groups of the tokens. */
void reference_rounding(const tokens *batch, int64_t width, enum ggml_type type);
void vector_rounding(const tokens *batch, int64_t width, enum ggml_type type);

/* couples.c. Pair 2n of a group's activations may go with pair 2n + 1. */
#if defined(__AVX512VNNI__) ? LANES == 16 : LANES == 8 && !defined(__AVXVNNI__)
#define COUPLES
bool couple(enum ggml_type type, rounded *groups, int64_t count);
#endif
#if LANES == 16
INLINE bool is_coupled(int pair) { return pair % 8 < 6; } /* more, and adders are the busier */
#else
INLINE bool is_coupled(int pair) { return pair < GROUP / 2; } /* all: each needs an adder anyway */
#endif

/* tiles.c */
void arrange_in_tiles(const matrix *m);
void copy_tile(const matrix *m, int64_t first, char *tile);
void copy_block(const matrix *m, int64_t row, int64_t block, uint8_t *out);

/* Each sets rows `first` to `end` of every token's output. `first` is a multiple of TILE_ROWS. */
#define TILE_ROWS 16  /* with the widest vectors */
#define PANEL_ROWS 64 /* likewise */
void reference_product(const matrix *m, int64_t first, int64_t end, const tokens *batch);
void integer_product(const matrix *m, int64_t first, int64_t end, const tokens *batch);
void float_product(const matrix *m, int64_t first, int64_t end, const tokens *batch);

/* memory.c: aligned to a cache line. It aborts if there is none, as ggml does. */
void *borrow(size_t bytes);
void give_back(void *memory);
