/* One group of a tile, unpacked in registers. formats.c says the same of a single row. */
#pragma once

#include "lanes.h"
#include "weights.h"

#define PAIRS (GROUP / 2)
#define EACH_BYTE 0x01010101u

INLINE words word(const char *block, int index) { return ((const words *)block)[index]; }

/* Bits `from` to `from + width` of each byte, moved to start at bit `to`. */
INLINE words in_bytes(words w, int from, int width, int to) {
    const uint32_t kept = EACH_BYTE * ((1 << width) - 1) << to;
    if (!to) return w >> from & kept;
    /* Rotated, which needs no branch if `from` varies. */
    return (w >> ((from - to) & 31) | w << ((to - from) & 31)) & kept;
}

/* Bits `from` to `from + width` of byte `index`, counted from the block's first word. */
INLINE ints of_byte(const char *block, unsigned index, int from, int width) {
    return (ints)(word(block, index / 4) >> (index % 4 * 8 + from) & ((1 << width) - 1));
}

/* For 32 weights whose low halves of bytes come first, in the four words from `first` on. */
INLINE words nibbles(const char *block, int first, int quad) {
    return in_bytes(word(block, first + quad % 4), quad / 4 * 4, 4, 0);
}

/* Four consecutive bits, each made bit 4 of a byte. */
INLINE words fifth_bits(words bits, int quad) {
    return (bits >> 4 * quad & 15) * 0x02040810 & EACH_BYTE << 4;
}

/* What a type's integers are unpacked above, so that none is negative. */
INLINE int bias_of(enum ggml_type type) {
    return type == GGML_TYPE_Q4_0    ? 8
           : type == GGML_TYPE_Q5_0  ? 16
           : type == GGML_TYPE_Q3_K  ? 4
           : type == GGML_TYPE_Q6_K  ? 32
           : format_of(type).offsets ? 0
                                     : 128;
}

/* The integers of columns 4 * quad to 4 * quad + 3 of group g, a byte each. */
INLINE words four_integers(enum ggml_type type, const char *b, unsigned g, int quad) {
    switch (type) {
    case GGML_TYPE_Q4_0:
        return nibbles(b, 0, quad);
    case GGML_TYPE_Q4_1:
        return nibbles(b, 1, quad);
    case GGML_TYPE_Q5_0:
        return nibbles(b, 1, quad) | fifth_bits(word(b, 0), quad);
    case GGML_TYPE_Q5_1:
        return nibbles(b, 2, quad) | fifth_bits(word(b, 1), quad);
    case GGML_TYPE_Q2_K:
        return in_bytes(word(b, 4 + g / 4 * 8 + quad), g % 4 * 2, 2, 0);
    case GGML_TYPE_Q3_K:
        return in_bytes(word(b, 8 + g / 4 * 8 + quad), g % 4 * 2, 2, 0) |
               in_bytes(word(b, quad), g, 1, 2);
    case GGML_TYPE_Q4_K:
        return in_bytes(word(b, 4 + g / 2 * 8 + quad), g % 2 * 4, 4, 0);
    case GGML_TYPE_Q5_K:
        return in_bytes(word(b, 12 + g / 2 * 8 + quad), g % 2 * 4, 4, 0) |
               in_bytes(word(b, 4 + quad), g, 1, 4);
    case GGML_TYPE_Q6_K:
        return in_bytes(word(b, g / 4 * 16 + g % 2 * 8 + quad), g % 4 / 2 * 4, 4, 0) |
               in_bytes(word(b, 32 + g / 4 * 8 + quad), g % 4 * 2, 2, 4);
    case GGML_TYPE_IQ4_NL:
        return look_up(*(const levels *)IQ4_LEVELS ^ 128, nibbles(b, 0, quad));
    case GGML_TYPE_IQ4_XS:
        return look_up(*(const levels *)IQ4_LEVELS ^ 128, nibbles(b, 2 + 4 * g, quad));
    case GGML_TYPE_MXFP4:
        return look_up(*(const levels *)FP4_LEVELS ^ 128, nibbles(b, 0, quad));
    default:
        return word(b, quad) ^ 128 * EACH_BYTE;
    }
}

/* The integers that meet activations 2 * pair and 2 * pair + 1, in the order of PLACE. */
INLINE shorts two_integers(enum ggml_type type, const char *b, unsigned g, int pair) {
    const ushorts four = (ushorts)four_integers(type, b, g, pair / 2);
    if (pair % 2) return (shorts)(four >> 8);
    return (shorts)((words)four & 0x00ff00ff);
}

INLINE floats six_bit_factors(const char *b, unsigned g, int which) {
    const int byte = 4 + 4 * which + g % 4;
    if (g < 4) return floats_of(of_byte(b, byte, 0, 6));
    return floats_of(of_byte(b, 8 + g, 4 * which, 4) | of_byte(b, byte, 6, 2) << 4);
}

/* Of one half of group g. */
INLINE floats scales_of(enum ggml_type type, const char *b, unsigned g, int half) {
    const char *loose = b + format_of(type).bytes / 4 * sizeof(words);
    const unsigned h = 2 * g + half;
    switch (type) {
    case GGML_TYPE_Q4_1:
    case GGML_TYPE_Q5_1:
        return low_halves(word(b, 0));
    case GGML_TYPE_Q2_K:
        return low_halves(word(b, 20)) * floats_of(of_byte(b, h, 0, 4));
    case GGML_TYPE_Q3_K:
        return halves_at(loose) * floats_of(of_byte(b, 96 + h % 8, h / 8 * 4, 4) +
                                            (of_byte(b, 104 + h % 4, h / 4 * 2, 2) << 4) - 32);
    case GGML_TYPE_Q4_K:
    case GGML_TYPE_Q5_K:
        return low_halves(word(b, 0)) * six_bit_factors(b, g, 0);
    case GGML_TYPE_Q6_K:
        return halves_at(loose) * floats_of((ints)(word(b, 48 + h / 4) << (24 - h % 4 * 8)) >> 24);
    case GGML_TYPE_IQ4_XS:
        return low_halves(word(b, 0)) *
               floats_of(of_byte(b, 4, 4 * g, 4) + (of_byte(b, 2, 2 * g, 2) << 4) - 32);
    case GGML_TYPE_MXFP4: {
        const words power = bytes_at(loose);
        return pick((ints)power < 2, (floats)((power + 1) << 21), (floats)((power - 1) << 23));
    }
    default:
        return halves_at(loose);
    }
}

/* Only for a type that has them. */
INLINE floats offsets_of(enum ggml_type type, const char *b, unsigned g, int half) {
    switch (type) {
    case GGML_TYPE_Q2_K:
        return -low_halves(word(b, 20) >> 16) * floats_of(of_byte(b, 2 * g + half, 4, 4));
    case GGML_TYPE_Q4_K:
    case GGML_TYPE_Q5_K:
        return -low_halves(word(b, 0) >> 16) * six_bit_factors(b, g, 1);
    default:
        return low_halves(word(b, 0) >> 16);
    }
}
