// The display and its windows.

#include "picodesk.h"

#include "events/SDL_events_c.h"
#include "render/SDL_sysrender.h"

// The shell doesn't say what the display's rate is. It takes frames at least this often.
#define REFRESH_RATE 60
#define DOTS_PER_INCH 96.0f

PICODESK_Screen PICODESK_screen;

// A program may ask for any of these as its full screen, which is then scaled to the canvas.
static const SDL_Point MODES[] = {
    {320, 200},  {320, 240},  {640, 400},   {640, 480},   {800, 600},   {1024, 768},
    {1280, 720}, {1280, 800}, {1280, 1024}, {1920, 1080}, {2560, 1440}, {3840, 2160},
};

static SDL_DisplayMode mode_of(int width, int height) {
    return (SDL_DisplayMode){.format = SDL_PIXELFORMAT_RGB888, .w = width, .h = height, .refresh_rate = REFRESH_RATE};
}

static SDL_DisplayMode canvas_mode(void) {
    return mode_of(PICODESK_screen.canvas.width, PICODESK_screen.canvas.height);
}

static int init(_THIS) {
    SDL_DisplayMode mode = canvas_mode();
    if (SDL_AddBasicVideoDisplay(&mode) < 0) return -1;
    // It fails where there is no window, and then no keys come either.
    pico_scancodes_set(1);
    PICODESK_InitMouse();
    return 0;
}

static void quit(_THIS) {
    pico_pointer_lock(0);
}

static void list_modes(_THIS, SDL_VideoDisplay *display) {
    SDL_AddDisplayMode(display, &display->desktop_mode);
    for (size_t index = 0; index < SDL_arraysize(MODES); index++) {
        SDL_DisplayMode mode = mode_of(MODES[index].x, MODES[index].y);
        SDL_AddDisplayMode(display, &mode);
    }
}

static int get_dpi(_THIS, SDL_VideoDisplay *display, float *diagonal, float *across, float *down) {
    float dots = DOTS_PER_INCH * PICODESK_screen.canvas.scale / 100;
    if (diagonal != NULL) *diagonal = dots;
    if (across != NULL) *across = dots;
    if (down != NULL) *down = dots;
    return 0;
}

// A maximum of 0 is none.
static int within(int length, int least, int most) {
    return SDL_max(least, most > 0 ? SDL_min(length, most) : length);
}

// As under a tiling window manager, a window that can be resized fills the canvas.
static void fill_canvas(SDL_Window *window) {
    int width = PICODESK_screen.canvas.width;
    int height = PICODESK_screen.canvas.height;
    Uint32 fullscreen = window->flags & SDL_WINDOW_FULLSCREEN_DESKTOP;
    if (fullscreen == SDL_WINDOW_FULLSCREEN_DESKTOP) {
        SDL_SendWindowEvent(window, SDL_WINDOWEVENT_RESIZED, width, height);
    } else if (fullscreen == 0 && window->flags & SDL_WINDOW_RESIZABLE) {
        width = within(width, window->min_w, window->max_w);
        height = within(height, window->min_h, window->max_h);
        SDL_SendWindowEvent(window, SDL_WINDOWEVENT_RESIZED, width, height);
    }
}

static void set_title(_THIS, SDL_Window *window) {
    const char *title = window->title == NULL ? "" : window->title;
    if (window == PICODESK_screen.front) pico_title_set(title, SDL_strlen(title));
}

// The window may be null.
static void bring_to_front(_THIS, SDL_Window *window) {
    if (window == PICODESK_screen.front) return;
    PICODESK_screen.front = window;
    SDL_SetKeyboardFocus(PICODESK_screen.has_focus ? window : NULL);
    if (window == NULL) return;
    set_title(_this, window);
    fill_canvas(window);
    PICODESK_Repaint();
    SDL_SendWindowEvent(window, SDL_WINDOWEVENT_EXPOSED, 0, 0);
}

static void raise_window(_THIS, SDL_Window *window) {
    if (window->flags & SDL_WINDOW_SHOWN) bring_to_front(_this, window);
}

static void hide_window(_THIS, SDL_Window *window) {
    if (window != PICODESK_screen.front) return;
    SDL_Window *next = _this->windows;
    while (next != NULL && (next == window || !(next->flags & SDL_WINDOW_SHOWN))) next = next->next;
    bring_to_front(_this, next);
}

static void set_resizable(_THIS, SDL_Window *window, SDL_bool is_resizable) {
    if (window == PICODESK_screen.front) fill_canvas(window);
}

void PICODESK_FollowResize(_THIS) {
    if (pico_canvas_open(&PICODESK_screen.canvas) != 0) return;
    SDL_DisplayMode mode = canvas_mode();
    SDL_SetDesktopDisplayMode(&_this->displays[0], &mode);
    SDL_SetCurrentDisplayMode(&_this->displays[0], &mode);
    if (PICODESK_screen.front == NULL) return;
    PICODESK_Repaint();
    fill_canvas(PICODESK_screen.front);
    SDL_SendWindowEvent(PICODESK_screen.front, SDL_WINDOWEVENT_EXPOSED, 0, 0);
}

static void free_device(_THIS) {
    SDL_free(_this);
}

static SDL_VideoDevice *create_device(void) {
    if (pico_canvas_open(&PICODESK_screen.canvas) != 0) return NULL;
    SDL_VideoDevice *device = SDL_malloc(sizeof *device);
    if (device == NULL) {
        SDL_OutOfMemory();
        return NULL;
    }
    *device = (SDL_VideoDevice){
        .VideoInit = init,
        .VideoQuit = quit,
        .GetDisplayModes = list_modes,
        .GetDisplayDPI = get_dpi,
        .SetWindowTitle = set_title,
        .SetWindowResizable = set_resizable,
        .ShowWindow = bring_to_front,
        .RaiseWindow = raise_window,
        .HideWindow = hide_window,
        .DestroyWindow = hide_window,
        .CreateWindowFramebuffer = PICODESK_CreateFramebuffer,
        .UpdateWindowFramebuffer = PICODESK_UpdateFramebuffer,
        .DestroyWindowFramebuffer = PICODESK_DestroyFramebuffer,
        .PumpEvents = PICODESK_PumpEvents,
        .WaitEventTimeout = PICODESK_WaitEventTimeout,
        .SendWakeupEvent = PICODESK_SendWakeupEvent,
        .StartTextInput = PICODESK_StartTextInput,
        .StopTextInput = PICODESK_StopTextInput,
        .SetTextInputRect = PICODESK_SetTextInputRect,
        .SetClipboardText = PICODESK_SetClipboardText,
        .GetClipboardText = PICODESK_GetClipboardText,
        .free = free_device,
        // There is no GPU to keep a window's picture in.
        .checked_texture_framebuffer = SDL_TRUE,
        .quirk_flags = VIDEO_DEVICE_QUIRK_DISABLE_DISPLAY_MODE_SWITCHING,
    };
    // Most programs ask for an accelerated renderer, and give up if there is none.
    SW_RenderDriver.info.flags |= SDL_RENDERER_ACCELERATED;
    return device;
}

VideoBootStrap PICODESK_bootstrap = {.name = "picodesk", .desc = "Picodesk's canvas", .create = create_device};
