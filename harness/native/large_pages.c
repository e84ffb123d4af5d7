/* ggml's posix_memalign on Linux, which mostly gives large pages only to those who ask.
 * Writing an answer streams all the weights for each token, and small pages slow that down.
 */

#include <stdlib.h>
#include <sys/mman.h>

#define LARGE_PAGE (2u << 20)

int in_large_pages(void **memory, size_t alignment, size_t bytes) {
    if (bytes < 4 * LARGE_PAGE) return posix_memalign(memory, alignment, bytes);
    const int failure = posix_memalign(memory, LARGE_PAGE, bytes);
    if (!failure) madvise(*memory, bytes, MADV_HUGEPAGE); /* if it is refused, pages stay small */
    return failure;
}
