// SDL's own filling of rectangles, with a plain loop in place of its Duff's device, which Clang can't vectorise.

#include "SDL_internal.h"

static void fill_words(void *start, Uint32 value, size_t count) {
    Uint32 *words = start;
#pragma clang loop interleave_count(4)
    for (size_t index = 0; index < count; index++) words[index] = value;
}

#define SDL_memset4 fill_words
#include "video/SDL_fillrect.c"
