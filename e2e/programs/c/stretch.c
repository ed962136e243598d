// Compares the SDK's scaling with SDL's portable code, on pictures and parts of many sizes. It prints how many differ.

#include <SDL.h>

typedef int Stretch(SDL_Surface *, const SDL_Rect *, SDL_Surface *, const SDL_Rect *);
Stretch SDL_PortableStretch, SDL_PortableStretchLinear;

#define SIDE 96

static SDL_Surface *blank(void) {
    return SDL_CreateRGBSurfaceWithFormat(0, SIDE, SIDE, 0, SDL_PIXELFORMAT_ARGB8888);
}

static SDL_Rect any_part(void) {
    SDL_Rect part = {.w = 2 + rand() % (SIDE - 2), .h = 2 + rand() % (SIDE - 2)};
    part.x = rand() % (SIDE - part.w + 1);
    part.y = rand() % (SIDE - part.h + 1);
    return part;
}

static int count_differences(Stretch *ours, Stretch *portable) {
    SDL_Surface *source = blank(), *first = blank(), *second = blank();
    for (int index = 0; index < SIDE * source->pitch; index++) ((Uint8 *)source->pixels)[index] = rand();
    int differences = 0;
    for (int trial = 0; trial < 2000; trial++) {
        SDL_Rect from = any_part(), to = any_part();
        int error = ours(source, &from, first, &to) | portable(source, &from, second, &to);
        differences += error != 0 || memcmp(first->pixels, second->pixels, SIDE * first->pitch) != 0;
    }
    return differences;
}

int main(void) {
    printf("%d ", count_differences(SDL_SoftStretch, SDL_PortableStretch));
    printf("%d\n", count_differences(SDL_SoftStretchLinear, SDL_PortableStretchLinear));
}
