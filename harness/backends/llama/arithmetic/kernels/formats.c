/* What the bytes of each weight type mean, one weight at a time. */

#include "weights.h"

const int8_t IQ4_LEVELS[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                               1,    13,   25,  38,  53,  69,  89,  113};
const int8_t FP4_LEVELS[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

INLINE uint16_t short_at(const uint8_t *at) { return at[0] | at[1] << 8; }
INLINE float half_at(const uint8_t *at) { return from_half(short_at(at)); }

/* Field number `index` of `width` bits, where consecutive fields lie in `run` consecutive bytes,
 * the next ones in the same bytes' higher bits, and so on. */
INLINE int field(const uint8_t *bytes, int width, int run, int index) {
    const int turn = index / run, each = 8 / width;
    return bytes[turn / each * run + index % run] >> turn % each * width & ((1 << width) - 1);
}

/* Of Q4_K and Q5_K: a group's scale, or with `which` 1 its offset. */
INLINE int six_bits(const uint8_t *packed, int group, int which) {
    const int byte = packed[4 * which + group % 4];
    return group < 4 ? byte & 63 : (packed[4 + group] >> 4 * which & 15) | byte >> 6 << 4;
}

#define INTEGERS(value)                                                                            \
    for (int i = 0, k = GROUP * group; i < GROUP; i++, k++) out->integers[i] = (value)
#define SCALES(scale, offset)                                                                      \
    for (int i = 0, h = 2 * group; i < 2; i++, h++)                                                \
    out->scales[i] = (scale), out->offsets[i] = (offset)

/* k counts the weights of the block, and h its runs of 16. */
void decode_group(enum ggml_type type, const uint8_t *b, int group, weight_group *out) {
    switch (type) {
    case GGML_TYPE_Q4_0:
        INTEGERS(field(b + 2, 4, 16, i) - 8);
        SCALES(half_at(b), 0);
        break;
    case GGML_TYPE_Q4_1:
        INTEGERS(field(b + 4, 4, 16, i));
        SCALES(half_at(b), half_at(b + 2));
        break;
    case GGML_TYPE_Q5_0:
        INTEGERS(field(b + 6, 4, 16, i) + 16 * field(b + 2, 1, 1, i) - 16);
        SCALES(half_at(b), 0);
        break;
    case GGML_TYPE_Q5_1:
        INTEGERS(field(b + 8, 4, 16, i) + 16 * field(b + 4, 1, 1, i));
        SCALES(half_at(b), half_at(b + 2));
        break;
    case GGML_TYPE_Q8_0:
        INTEGERS((int8_t)b[2 + i]);
        SCALES(half_at(b), 0);
        break;
    case GGML_TYPE_Q2_K:
        INTEGERS(field(b + 16, 2, 32, k));
        SCALES(half_at(b + 80) * (b[h] & 15), -half_at(b + 82) * (b[h] >> 4));
        break;
    case GGML_TYPE_Q3_K:
        INTEGERS(field(b + 32, 2, 32, k) + 4 * field(b, 1, 32, k) - 4);
        SCALES(half_at(b + 108) * (field(b + 96, 4, 8, h) + 16 * field(b + 104, 2, 4, h) - 32), 0);
        break;
    case GGML_TYPE_Q4_K:
    case GGML_TYPE_Q5_K:
        if (type == GGML_TYPE_Q4_K) INTEGERS(field(b + 16, 4, 32, k));
        else INTEGERS(field(b + 48, 4, 32, k) + 16 * field(b + 16, 1, 32, k));
        SCALES(half_at(b) * six_bits(b + 4, group, 0), -half_at(b + 2) * six_bits(b + 4, group, 1));
        break;
    case GGML_TYPE_Q6_K:
        INTEGERS(field(b, 4, 64, k) + 16 * field(b + 128, 2, 32, k) - 32);
        SCALES(half_at(b + 208) * (int8_t)b[192 + h], 0);
        break;
    case GGML_TYPE_IQ4_NL:
        INTEGERS(IQ4_LEVELS[field(b + 2, 4, 16, i)]);
        SCALES(half_at(b), 0);
        break;
    case GGML_TYPE_IQ4_XS:
        INTEGERS(IQ4_LEVELS[field(b + 8, 4, 16, k)]);
        SCALES(half_at(b) * (field(b + 4, 4, 1, group) + 16 * field(b + 2, 2, 1, group) - 32), 0);
        break;
    case GGML_TYPE_MXFP4:
        INTEGERS(FP4_LEVELS[field(b + 1, 4, 16, i)]);
        SCALES(float_of(b[0] < 2 ? 0x200000u << b[0] : (b[0] - 1u) << 23), 0);
        break;
    default:
        __builtin_trap();
    }
}

void decode_row(const matrix *m, int64_t row, float *out) {
    const uint8_t *in = (const uint8_t *)m->data + row * m->stride;
    const format f = format_of(m->type);
    if (f.bytes) {
        for (int64_t k = 0; k < m->width; k += GROUP) {
            uint8_t block[LARGEST_BLOCK];
            weight_group w;
            copy_block(m, row, k / f.weights, block);
            decode_group(m->type, block, k % f.weights / GROUP, &w);
            for (int i = 0; i < GROUP; i++)
                out[k + i] = w.scales[i / 16] * w.integers[i] + w.offsets[i / 16];
        }
    } else if (m->type == GGML_TYPE_F32) {
        memmove(out, in, m->width * sizeof *out);
    } else if (m->type == GGML_TYPE_F16) {
        for (int64_t k = 0; k < m->width; k++) out[k] = half_at(in + 2 * k);
    } else if (m->type == GGML_TYPE_BF16) {
        for (int64_t k = 0; k < m->width; k++)
            out[k] = float_of((uint32_t)short_at(in + 2 * k) << 16);
    } else {
        m->decoder(in, out, m->width);
    }
}
