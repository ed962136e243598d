// The clipboard. The shell shows it only just after the user's Ctrl+V, so at other times this gives the last text seen.

#include "picodesk.h"

#include <errno.h>

static void remember(_THIS, char *text) {
    SDL_free(_this->clipboard_text);
    _this->clipboard_text = text;
}

int PICODESK_SetClipboardText(_THIS, const char *text) {
    remember(_this, SDL_strdup(text));
    int error = pico_clipboard_write(text, SDL_strlen(text));
    if (error == EACCES) return SDL_SetError("The clipboard can be changed only just after a click or a key press");
    return error == 0 ? 0 : SDL_SetError("Can't change the clipboard: error %d", error);
}

// Returns null unless the user has just pasted.
static char *pasted_text(void) {
    uint32_t length = 0;
    int error = pico_clipboard_read(NULL, 0, &length);
    if (error != 0 && error != ENOBUFS) return NULL;
    char *text = SDL_calloc(length + 1, 1);
    if (text != NULL && pico_clipboard_read(text, length, &length) == 0) return text;
    SDL_free(text);
    return NULL;
}

char *PICODESK_GetClipboardText(_THIS) {
    char *pasted = pasted_text();
    if (pasted != NULL) remember(_this, pasted);
    return SDL_strdup(_this->clipboard_text == NULL ? "" : _this->clipboard_text);
}
