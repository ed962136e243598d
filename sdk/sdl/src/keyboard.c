// Keys, and typed text.

#include "picodesk.h"

#include "events/SDL_events_c.h"
#include "events/scancodes_linux.h"

// Where the program says that text is being typed, in its window. Until it says, no input method takes its keys.
static SDL_Rect caret;

static SDL_Scancode scancode_of(const pico_event *event) {
    uint32_t place = PICO_SCANCODE(event);
    SDL_Scancode scancode = place < SDL_arraysize(linux_scancode_table) ? linux_scancode_table[place] : 0;
    return scancode != SDL_SCANCODE_UNKNOWN ? scancode : SDL_GetScancodeFromKey(event->code);
}

// The shell doesn't tell an app the layout. So what each key is, is learnt when that key is pressed.
static void learn_layout(SDL_Scancode scancode, const pico_event *event) {
    SDL_bool is_letter = event->code >= 'a' && event->code <= 'z';
    SDL_bool is_printable = event->code > ' ' && event->code != SDLK_DELETE && event->code < PICO_KEY_LEFT;
    SDL_bool is_shifted = event->modifiers & PICO_SHIFT || SDL_GetModState() & KMOD_RALT;
    // As on X11, the keys of the digits are always digits.
    SDL_bool depends_on_layout = (scancode >= SDL_SCANCODE_A && scancode <= SDL_SCANCODE_Z) ||
                                 (scancode >= SDL_SCANCODE_MINUS && scancode <= SDL_SCANCODE_SLASH) ||
                                 scancode == SDL_SCANCODE_NONUSBACKSLASH;
    if (depends_on_layout && is_printable && (is_letter || !is_shifted)) {
        SDL_SetKeymap(scancode, &(SDL_Keycode){event->code}, 1, SDL_TRUE);
    }
}

void PICODESK_HandleKey(const pico_event *event) {
    SDL_Scancode scancode = scancode_of(event);
    if (event->kind == PICO_KEY_DOWN && !(event->modifiers & PICO_REPEAT)) learn_layout(scancode, event);
    SDL_SendKeyboardKey(event->kind == PICO_KEY_DOWN ? SDL_PRESSED : SDL_RELEASED, scancode);
}

void PICODESK_HandleText(const pico_event *event) {
    char text[8] = {0};
    SDL_UCS4ToUTF8(event->code, text);
    SDL_SendKeyboardText(text);
}

void PICODESK_StartTextInput(_THIS) {
    SDL_Window *window = PICODESK_screen.front;
    if (window == NULL || SDL_RectEmpty(&caret)) return;
    SDL_Rect place = PICODESK_Place(window, window->w, window->h);
    pico_caret_set(&(pico_rect){
        .x = SDL_max(0, place.x + caret.x * place.w / window->w),
        .y = SDL_max(0, place.y + caret.y * place.h / window->h),
        .width = SDL_max(1, caret.w * place.w / window->w),
        .height = SDL_max(1, caret.h * place.h / window->h),
    });
}

void PICODESK_StopTextInput(_THIS) {
    pico_caret_set(&(pico_rect){0});
}

void PICODESK_SetTextInputRect(_THIS, const SDL_Rect *rect) {
    if (rect == NULL) return;
    caret = *rect;
    if (SDL_IsTextInputActive()) PICODESK_StartTextInput(_this);
}
