// The pointer, its shape, and SDL's relative mode, which is the shell's pointer lock.

#include "picodesk.h"

#include "events/SDL_events_c.h"

// How far one click of a wheel goes, in logical pixels.
#define WHEEL_CLICK 40.0f

static const Uint8 BUTTONS[] = {SDL_BUTTON_LEFT, SDL_BUTTON_RIGHT, SDL_BUTTON_MIDDLE};
static const uint32_t SHAPES[SDL_NUM_SYSTEM_CURSORS] = {
    [SDL_SYSTEM_CURSOR_ARROW] = PICO_CURSOR_ARROW,
    [SDL_SYSTEM_CURSOR_IBEAM] = PICO_CURSOR_TEXT,
    [SDL_SYSTEM_CURSOR_WAIT] = PICO_CURSOR_WAIT,
    [SDL_SYSTEM_CURSOR_CROSSHAIR] = PICO_CURSOR_CROSSHAIR,
    [SDL_SYSTEM_CURSOR_WAITARROW] = PICO_CURSOR_WAIT,
    [SDL_SYSTEM_CURSOR_SIZENWSE] = PICO_CURSOR_RESIZE_FALLING,
    [SDL_SYSTEM_CURSOR_SIZENESW] = PICO_CURSOR_RESIZE_RISING,
    [SDL_SYSTEM_CURSOR_SIZEWE] = PICO_CURSOR_RESIZE_ACROSS,
    [SDL_SYSTEM_CURSOR_SIZENS] = PICO_CURSOR_RESIZE_DOWN,
    [SDL_SYSTEM_CURSOR_SIZEALL] = PICO_CURSOR_MOVE,
    [SDL_SYSTEM_CURSOR_NO] = PICO_CURSOR_NOT_ALLOWED,
    [SDL_SYSTEM_CURSOR_HAND] = PICO_CURSOR_HAND,
};

static SDL_bool wants_lock;
static SDL_bool has_lock;
static uint32_t shown_shape = PICO_CURSOR_ARROW;

static SDL_Cursor *create_system_cursor(SDL_SystemCursor name) {
    SDL_Cursor *cursor = SDL_calloc(1, sizeof *cursor);
    if (cursor == NULL) {
        SDL_OutOfMemory();
    } else if ((unsigned)name < SDL_NUM_SYSTEM_CURSORS) {
        cursor->driverdata = (void *)(uintptr_t)SHAPES[name];
    }
    return cursor;
}

// The shell draws only its own shapes.
static SDL_Cursor *create_cursor(SDL_Surface *picture, int hot_x, int hot_y) {
    return create_system_cursor(SDL_SYSTEM_CURSOR_ARROW);
}

static void free_cursor(SDL_Cursor *cursor) {
    SDL_free(cursor);
}

// The shell hides a locked pointer itself. One that the user has freed must be seen, whatever SDL's mode.
static int show_cursor(SDL_Cursor *cursor) {
    uint32_t shape = cursor == NULL ? PICO_CURSOR_HIDDEN : (uintptr_t)cursor->driverdata;
    if (wants_lock) shape = PICO_CURSOR_ARROW;
    if (shape != shown_shape) pico_cursor_set(shape);
    shown_shape = shape;
    return 0;
}

void PICODESK_TryPointerLock(void) {
    if (wants_lock && !has_lock) pico_pointer_lock(1);
}

void PICODESK_NotePointerLock(SDL_bool is_locked) {
    has_lock = is_locked;
}

// It succeeds even if the shell refuses, since the lock then comes with the user's next click.
static int set_relative_mode(SDL_bool is_on) {
    wants_lock = is_on;
    pico_pointer_lock(is_on);
    return 0;
}

void PICODESK_InitMouse(void) {
    SDL_Mouse *mouse = SDL_GetMouse();
    mouse->CreateCursor = create_cursor;
    mouse->CreateSystemCursor = create_system_cursor;
    mouse->ShowCursor = show_cursor;
    mouse->FreeCursor = free_cursor;
    mouse->SetRelativeMouseMode = set_relative_mode;
    wants_lock = SDL_FALSE;
    SDL_SetDefaultCursor(create_system_cursor(SDL_SYSTEM_CURSOR_ARROW));
}

// A program in relative mode hears nothing of a pointer that is free, which may be on its way to the shell's controls.
static void move_to(SDL_Window *window, const pico_event *event) {
    if (wants_lock || has_lock) return;
    SDL_Rect place = PICODESK_Place(window, window->w, window->h);
    int x = (Sint64)(event->x - place.x) * window->w / place.w;
    int y = (Sint64)(event->y - place.y) * window->h / place.h;
    SDL_SendMouseMotion(window, 0, SDL_FALSE, x, y);
}

void PICODESK_HandlePointer(const pico_event *event) {
    SDL_Window *window = PICODESK_screen.front;
    if (window == NULL) return;
    float wheel_click = WHEEL_CLICK * PICODESK_screen.canvas.scale / 100;
    switch (event->kind) {
    case PICO_POINTER_MOVE:
        move_to(window, event);
        break;
    case PICO_POINTER_MOTION:
        if (wants_lock) SDL_SendMouseMotion(window, 0, SDL_TRUE, event->x, event->y);
        break;
    case PICO_POINTER_DOWN:
    case PICO_POINTER_UP:
        if (event->code >= SDL_arraysize(BUTTONS)) break;
        move_to(window, event);
        SDL_SendMouseButton(window, 0, event->kind == PICO_POINTER_DOWN ? SDL_PRESSED : SDL_RELEASED,
                            BUTTONS[event->code]);
        break;
    case PICO_WHEEL:
        SDL_SendMouseWheel(window, 0, -event->x / wheel_click, event->y / wheel_click, SDL_MOUSEWHEEL_NORMAL);
        break;
    case PICO_POINTER_LEAVE:
        SDL_SetMouseFocus(NULL);
        break;
    }
}
