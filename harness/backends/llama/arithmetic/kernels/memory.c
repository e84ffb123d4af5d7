/* Aligned working memory, from malloc, as Windows has no aligned_alloc. */

#include <stdlib.h>

#include "weights.h"

#define LINE 64

void *borrow(size_t bytes) {
    unsigned char *whole = malloc(bytes + LINE);
    if (!whole) abort();
    const int skipped = LINE - (uintptr_t)whole % LINE;
    whole[skipped - 1] = skipped;
    return whole + skipped;
}

void give_back(void *memory) {
    unsigned char *aligned = memory;
    if (aligned) free(aligned - aligned[-1]);
}
