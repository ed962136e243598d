// Scaling of 32-bit pictures, on which the software renderer spends most of its time. SDL has fast code for that only
// for x86 and Arm. This gives the very pixels that its portable code does, which still handles all other cases.

#define SDL_SoftStretch SDL_PortableStretch
#define SDL_SoftStretchLinear SDL_PortableStretchLinear
#include "video/SDL_stretch.c"
#undef SDL_SoftStretch
#undef SDL_SoftStretchLinear

#include <wasm_simd128.h>

// A vector holds this many pixels.
#define LANES 4

// A rectangle of a surface.
typedef struct {
    Uint8 *pixels;
    int pitch;
    int width;
    int height;
} Area;

// The two neighbours that a row or a column is blended from: `index`, and the one after it, which has this weight.
typedef struct {
    int index;
    int weight;
} Tap;

// For a vector's worth of a scaled row. The weights are repeated for each channel.
typedef struct {
    Sint16 weights[LANES][4];
    Uint32 indices[LANES];
} Columns;

// Returns false for an area that is left to SDL's own code.
static SDL_bool find_area(SDL_Surface *surface, const SDL_Rect *rect, Area *out) {
    SDL_Rect whole = {.w = surface->w, .h = surface->h};
    SDL_Rect inside;
    if (rect == NULL) rect = &whole;
    if (!SDL_IntersectRect(rect, &whole, &inside) || !SDL_RectEquals(rect, &inside)) return SDL_FALSE;
    if (SDL_PIXELLAYOUT(surface->format->format) != SDL_PACKEDLAYOUT_8888 || SDL_MUSTLOCK(surface)) return SDL_FALSE;
    if (surface->format->BytesPerPixel != sizeof(Uint32)) return SDL_FALSE;
    if (rect->w < LANES || rect->h < 2 || rect->w > SDL_MAX_SINT16 || rect->h > SDL_MAX_SINT16) return SDL_FALSE;
    Uint8 *first = (Uint8 *)surface->pixels + rect->y * surface->pitch + rect->x * sizeof(Uint32);
    *out = (Area){.pixels = first, .pitch = surface->pitch, .width = rect->w, .height = rect->h};
    return SDL_TRUE;
}

static Uint32 *row_of(Area area, int y) {
    return (Uint32 *)(area.pixels + y * area.pitch);
}

// When a picture is enlarged, most rows are copies of the row above.
static void stretch_nearest(Area from, Area to) {
    Uint32 step_x = FIXED_POINT(from.width) / to.width;
    Uint32 step_y = FIXED_POINT(from.height) / to.height;
    const Uint32 *last_source = NULL;
    for (int y = 0; y < to.height; y++) {
        const Uint32 *source = row_of(from, SRC_INDEX(step_y / 2 + y * step_y));
        Uint32 *row = row_of(to, y);
        if (source == last_source) {
            __builtin_memcpy(row, row_of(to, y - 1), to.width * sizeof *row);
            continue;
        }
#pragma clang loop vectorize(disable) unroll_count(4)
        for (int x = 0; x < to.width; x++) row[x] = source[SRC_INDEX(step_x / 2 + x * step_x)];
        last_source = source;
    }
}

// The tap for one of `to` rows or columns, among `from`. Pixels are measured from their centres.
static Tap tap_for(int position, int from, int to) {
    Sint64 step = FIXED_POINT(from) / to;
    Sint64 place = (step + 1) / 2 - FP_ONE / 2 + position * step;
    if (place < 0) return (Tap){.index = 0, .weight = FRAC_ZERO};
    if ((int)SRC_INDEX(place) > from - 2) return (Tap){.index = from - 2, .weight = FRAC_ONE};
    return (Tap){.index = SRC_INDEX(place), .weight = FRAC(place)};
}

// Each vector has two pixels, at 16 bits for each channel.
static v128_t blend_wide(v128_t first, v128_t second, v128_t weights) {
    v128_t change = wasm_i16x8_mul(wasm_i16x8_sub(second, first), weights);
    return wasm_i16x8_add(first, wasm_i16x8_shr(change, PRECISION));
}

// The weights are for the first two pixels, and for the last two.
static v128_t blend(v128_t first, v128_t second, v128_t low_weights, v128_t high_weights) {
    v128_t low = blend_wide(wasm_u16x8_extend_low_u8x16(first), wasm_u16x8_extend_low_u8x16(second), low_weights);
    v128_t high = blend_wide(wasm_u16x8_extend_high_u8x16(first), wasm_u16x8_extend_high_u8x16(second), high_weights);
    return wasm_u8x16_narrow_i16x8(low, high);
}

// Where a row's vector starts. The last overlaps the one before, unless the width is a multiple of LANES.
static int start_of(int vector, int width) {
    return SDL_min(vector * LANES, width - LANES);
}

static int vectors_in(int width) {
    return (width + LANES - 1) / LANES;
}

static void blend_rows(const Uint32 *upper, const Uint32 *lower, int weight, Uint32 *out, int width) {
    v128_t weights = wasm_i16x8_splat(weight);
    for (int vector = 0; vector < vectors_in(width); vector++) {
        int x = start_of(vector, width);
        wasm_v128_store(out + x, blend(wasm_v128_load(upper + x), wasm_v128_load(lower + x), weights, weights));
    }
}

// Loads a pixel with its right neighbour, and then another such pair.
static v128_t load_pairs(const Uint32 *one, const Uint32 *other) {
    return wasm_v128_load64_lane(other, wasm_v128_load64_zero(one), 1);
}

static void blend_columns(const Uint32 *source, const Columns *columns, Uint32 *out, int width) {
    for (int vector = 0; vector < vectors_in(width); vector++) {
        const Uint32 *indices = columns[vector].indices;
        v128_t low = load_pairs(source + indices[0], source + indices[1]);
        v128_t high = load_pairs(source + indices[2], source + indices[3]);
        v128_t left = wasm_i32x4_shuffle(low, high, 0, 2, 4, 6);
        v128_t right = wasm_i32x4_shuffle(low, high, 1, 3, 5, 7);
        v128_t low_weights = wasm_v128_load(columns[vector].weights[0]);
        v128_t high_weights = wasm_v128_load(columns[vector].weights[2]);
        wasm_v128_store(out + start_of(vector, width), blend(left, right, low_weights, high_weights));
    }
}

static void plan_columns(Columns *columns, int from, int to) {
    for (int vector = 0; vector < vectors_in(to); vector++) {
        for (int lane = 0; lane < LANES; lane++) {
            Tap tap = tap_for(start_of(vector, to) + lane, from, to);
            columns[vector].indices[lane] = tap.index;
            for (int channel = 0; channel < 4; channel++) columns[vector].weights[lane][channel] = tap.weight;
        }
    }
}

static int stretch_linear(Area from, Area to) {
    Columns *columns = SDL_malloc(vectors_in(to.width) * sizeof *columns);
    Uint32 *blended = SDL_malloc(from.width * sizeof *blended);
    SDL_bool has_room = columns != NULL && blended != NULL;
    if (has_room) plan_columns(columns, from.width, to.width);
    for (int y = 0; has_room && y < to.height; y++) {
        Tap tap = tap_for(y, from.height, to.height);
        blend_rows(row_of(from, tap.index), row_of(from, tap.index + 1), tap.weight, blended, from.width);
        blend_columns(blended, columns, row_of(to, y), to.width);
    }
    SDL_free(columns);
    SDL_free(blended);
    return has_room ? 0 : SDL_OutOfMemory();
}

int SDL_SoftStretch(SDL_Surface *source, const SDL_Rect *part, SDL_Surface *target, const SDL_Rect *place) {
    Area from, to;
    SDL_bool have_one_format = source->format->format == target->format->format;
    if (!have_one_format || !find_area(source, part, &from) || !find_area(target, place, &to)) {
        return SDL_PortableStretch(source, part, target, place);
    }
    stretch_nearest(from, to);
    return 0;
}

int SDL_SoftStretchLinear(SDL_Surface *source, const SDL_Rect *part, SDL_Surface *target, const SDL_Rect *place) {
    Area from, to;
    SDL_bool have_one_format = source->format->format == target->format->format;
    if (!have_one_format || !find_area(source, part, &from) || !find_area(target, place, &to)) {
        return SDL_PortableStretchLinear(source, part, target, place);
    }
    return stretch_linear(from, to);
}
