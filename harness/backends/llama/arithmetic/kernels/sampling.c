/* From logits to log-probabilities, and the noise that turns the best score into a draw. */

#include "operations.h"

/* Floats as integers in the same order, whose highest a compiler may look for in any order. */
INLINE int32_t ordered(int32_t bits) { return bits ^ (bits >> 31 & 0x7fffffff); }

static __attribute__((noinline)) bool subtract_total(const float *logits, int64_t count,
                                                     float *out) {
    int32_t top = INT32_MIN;
    for (int64_t k = 0; k < count; k++) {
        const int32_t rank = ordered(bits_of(logits[k]));
        top = rank > top ? rank : top;
    }
    const float highest = float_of(ordered(top));
    for (int64_t k = 0; k < count; k++) out[k] = exponential(logits[k] - highest);
    double parts[PARTS] = {0};
    int64_t k = 0;
    for (; k + PARTS <= count; k += PARTS)
        for (int j = 0; j < PARTS; j++) parts[j] += out[k + j];
    for (int j = 0; k + j < count; j++) parts[j] += out[k + j];
    for (int half = PARTS / 2; half; half /= 2)
        for (int j = 0; j < half; j++) parts[j] += parts[j + half];
    const float total = logarithm64(parts[0]);
    for (k = 0; k < count; k++) out[k] = (logits[k] - highest) - total;
    return parts[0] >= 1;
}

/* False if the logits are not numbers. */
bool log_probabilities(const float *logits, int64_t count, float *out) {
    const uint64_t mode = swap_mode(STANDARD_MODE);
    const bool sound = subtract_total(logits, count, out);
    swap_mode(mode);
    return sound;
}

/* Each number becomes its exponential. */
void exponentiate(float *numbers, int64_t count) {
    const uint64_t mode = swap_mode(STANDARD_MODE);
    for (int64_t k = 0; k < count; k++) numbers[k] = exponential(numbers[k]);
    swap_mode(mode);
}

/* Between 0 and 1: output number `id` of the generator SplitMix64, seeded with `key`. */
INLINE double uniform(uint64_t key, uint64_t id) {
    uint64_t z = key + (id + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (double_of(bits_of64(1) | (z ^ z >> 31) >> 12) - 1) + 0x1p-53;
}

void add_noise(double *scores, const int64_t *ids, int64_t count, uint64_t key,
               double temperature) {
    const uint64_t mode = swap_mode(STANDARD_MODE);
    for (int64_t k = 0; k < count; k++)
        scores[k] -= temperature * logarithm64(-logarithm64(uniform(key, ids[k])));
    swap_mode(mode);
}
