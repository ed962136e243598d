// A window's picture, and its way to the canvas. Unless it must be scaled, that is one copy, which the runtime makes.

#include "picodesk.h"

#include "render/SDL_sysrender.h"

// The key of a window's surface among its data.
#define PICTURE "PICODESK_picture"
// The longest side of a canvas.
#define MAX_SIDE 8192

// Where the last picture went. The rest of the canvas is black.
static SDL_Rect last_place;
// The picture at the size at which it is shown, where that is not its own.
static SDL_Surface *scaled;

SDL_Rect PICODESK_Place(const SDL_Window *window, int width, int height) {
    Sint64 canvas_width = PICODESK_screen.canvas.width;
    Sint64 canvas_height = PICODESK_screen.canvas.height;
    // On a dense display, a window of a fixed size would be tiny.
    int factor = window->flags & SDL_WINDOW_RESIZABLE ? 1 : SDL_max(1, PICODESK_screen.canvas.scale / 100);
    SDL_Rect place = {.w = width * factor, .h = height * factor};
    if (window->flags & SDL_WINDOW_FULLSCREEN || place.w > canvas_width || place.h > canvas_height) {
        place.w = SDL_clamp(width * canvas_height / height, 1, canvas_width);
        place.h = SDL_clamp(height * canvas_width / width, 1, canvas_height);
    }
    place.x = (canvas_width - place.w) / 2;
    place.y = (canvas_height - place.h) / 2;
    return place;
}

static void blacken(int x, int y, int width, int height) {
    static Uint32 black_row[MAX_SIDE];
    pico_canvas_blit(black_row, 0, &(pico_rect){x, y, width, height});
}

static void blacken_around(SDL_Rect place) {
    int width = PICODESK_screen.canvas.width;
    int height = PICODESK_screen.canvas.height;
    int right = place.x + place.w;
    int bottom = place.y + place.h;
    blacken(0, 0, width, place.y);
    blacken(0, place.y, place.x, place.h);
    blacken(right, place.y, width - right, place.h);
    blacken(0, bottom, width, height - bottom);
}

static SDL_Surface *scale(SDL_Surface *picture, int width, int height) {
    if (scaled == NULL || scaled->w != width || scaled->h != height) {
        SDL_FreeSurface(scaled);
        scaled = SDL_CreateRGBSurfaceWithFormat(0, width, height, 0, picture->format->format);
        if (scaled == NULL) return NULL;
    }
    SDL_bool is_whole_multiple = width % picture->w == 0 && height % picture->h == 0;
    int error = is_whole_multiple ? SDL_SoftStretch(picture, NULL, scaled, NULL)
                                  : SDL_SoftStretchLinear(picture, NULL, scaled, NULL);
    return error == 0 ? scaled : NULL;
}

// With no rectangles, all of the picture has changed.
static int show(SDL_Window *window, SDL_Surface *picture, const SDL_Rect *rects, int count) {
    SDL_Rect place = PICODESK_Place(window, picture->w, picture->h);
    SDL_bool has_moved = !SDL_RectEquals(&place, &last_place);
    SDL_bool is_scaled = place.w != picture->w || place.h != picture->h;
    if (is_scaled) picture = scale(picture, place.w, place.h);
    if (picture == NULL) return -1;
    SDL_Rect whole = {.w = place.w, .h = place.h};
    if (rects == NULL || has_moved || is_scaled) {
        rects = &whole;
        count = 1;
    }
    for (int index = 0; index < count; index++) {
        SDL_Rect part;
        if (!SDL_IntersectRect(&rects[index], &whole, &part)) continue;
        const Uint8 *first = (Uint8 *)picture->pixels + part.y * picture->pitch + part.x * sizeof(Uint32);
        pico_rect on_canvas = {place.x + part.x, place.y + part.y, part.w, part.h};
        int error = pico_canvas_blit(first, picture->pitch, &on_canvas);
        if (error != 0) return SDL_SetError("Can't draw on the canvas: error %d", error);
    }
    if (has_moved) blacken_around(place);
    last_place = place;
    return 0;
}

void PICODESK_Repaint(void) {
    SDL_Surface *picture = SDL_GetWindowData(PICODESK_screen.front, PICTURE);
    SDL_zero(last_place);
    if (picture != NULL) show(PICODESK_screen.front, picture, NULL, 0);
}

int PICODESK_CreateFramebuffer(_THIS, SDL_Window *window, Uint32 *format, void **pixels, int *pitch) {
    PICODESK_DestroyFramebuffer(_this, window);
    SDL_Surface *picture = SDL_CreateRGBSurfaceWithFormat(0, window->w, window->h, 0, SDL_PIXELFORMAT_RGB888);
    if (picture == NULL) return -1;
    SDL_SetWindowData(window, PICTURE, picture);
    *format = picture->format->format;
    *pixels = picture->pixels;
    *pitch = picture->pitch;
    return 0;
}

int PICODESK_UpdateFramebuffer(_THIS, SDL_Window *window, const SDL_Rect *rects, int count) {
    if (window != PICODESK_screen.front) return 0;
    if (show(window, SDL_GetWindowData(window, PICTURE), rects, count) != 0) return -1;
    SDL_Renderer *renderer = SDL_GetRenderer(window);
    // A tab with no focus may be hidden. Its program then stops here, and uses no CPU.
    if (!PICODESK_screen.has_focus || (renderer != NULL && renderer->wanted_vsync)) pico_canvas_wait();
    return 0;
}

void PICODESK_DestroyFramebuffer(_THIS, SDL_Window *window) {
    SDL_FreeSurface(SDL_SetWindowData(window, PICTURE, NULL));
}
