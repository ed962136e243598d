// What the files of SDL's video driver for Picodesk share. The canvas is the display, and shows one window at a time.

#ifndef SDL_PICODESK_H
#define SDL_PICODESK_H

#include "SDL_internal.h"

#include "video/SDL_sysvideo.h"

#include <pico.h>

typedef struct {
    pico_size canvas;
    // The window that was last shown or raised. It may be null.
    SDL_Window *front;
    SDL_bool has_focus;
} PICODESK_Screen;

extern PICODESK_Screen PICODESK_screen;

// video.c
void PICODESK_FollowResize(_THIS);

// framebuffer.c
// Where a picture of this size goes on the canvas, in this window.
SDL_Rect PICODESK_Place(const SDL_Window *window, int width, int height);
// Draws all of the canvas again, from the front window's last picture.
void PICODESK_Repaint(void);
int PICODESK_CreateFramebuffer(_THIS, SDL_Window *window, Uint32 *format, void **pixels, int *pitch);
int PICODESK_UpdateFramebuffer(_THIS, SDL_Window *window, const SDL_Rect *rects, int count);
void PICODESK_DestroyFramebuffer(_THIS, SDL_Window *window);

// events.c
void PICODESK_PumpEvents(_THIS);
int PICODESK_WaitEventTimeout(_THIS, int milliseconds);
void PICODESK_SendWakeupEvent(_THIS, SDL_Window *window);

// keyboard.c
void PICODESK_HandleKey(const pico_event *event);
void PICODESK_HandleText(const pico_event *event);
void PICODESK_StartTextInput(_THIS);
void PICODESK_StopTextInput(_THIS);
void PICODESK_SetTextInputRect(_THIS, const SDL_Rect *rect);

// mouse.c
void PICODESK_InitMouse(void);
void PICODESK_HandlePointer(const pico_event *event);
void PICODESK_NotePointerLock(SDL_bool is_locked);
// Locks the pointer if the program wants that. The shell allows it only just after a click or a key press.
void PICODESK_TryPointerLock(void);

// clipboard.c
int PICODESK_SetClipboardText(_THIS, const char *text);
char *PICODESK_GetClipboardText(_THIS);

#endif
