/* The known answers as a program, for processors and systems that are only emulated. */

#include <stdint.h>
#include <stdio.h>

#include "target.h"

void known_answers(void (*report)(const char *name, uint64_t digest));

static void print(const char *name, uint64_t digest) {
    printf("%s %08x%08x\n", name, (unsigned)(digest >> 32), (unsigned)digest);
}

int main(void) {
    puts(KERNEL);
    known_answers(print);
}
