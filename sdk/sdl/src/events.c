// Reads the canvas's input, and waits for it.

#include "picodesk.h"

#include <fcntl.h>
#include <poll.h>

#include "events/SDL_events_c.h"

#define BATCH 64

// It is readable while there is input.
static int input = -1;
// Another thread ends a wait by sending a datagram to this private port. A resume leaves that open.
static int bell = -1;
static pico_endpoint bell_address = {.address = {[15] = 1}};

static void handle(_THIS, const pico_event *event) {
    switch (event->kind) {
    case PICO_RESIZE:
        PICODESK_FollowResize(_this);
        break;
    case PICO_FOCUS:
        PICODESK_screen.has_focus = event->code != 0;
        SDL_SetKeyboardFocus(PICODESK_screen.has_focus ? PICODESK_screen.front : NULL);
        break;
    case PICO_RESUME:
        SDL_ResetKeyboard();
        PICODESK_NotePointerLock(SDL_FALSE);
        break;
    case PICO_POINTER_LOCK:
        PICODESK_NotePointerLock(event->code != 0);
        break;
    case PICO_KEY_DOWN:
    case PICO_KEY_UP:
        PICODESK_HandleKey(event);
        break;
    case PICO_TEXT:
        PICODESK_HandleText(event);
        break;
    default:
        PICODESK_HandlePointer(event);
    }
    if (event->kind == PICO_POINTER_DOWN || event->kind == PICO_KEY_DOWN) PICODESK_TryPointerLock();
}

void PICODESK_PumpEvents(_THIS) {
    pico_event events[BATCH];
    uint32_t count = BATCH;
    while (count == BATCH && pico_event_wait(events, BATCH, 0, &count) == 0) {
        for (uint32_t index = 0; index < count; index++) handle(_this, &events[index]);
    }
}

static SDL_bool open_bell(void) {
    int opened;
    uint32_t port;
    if (pico_udp_bind_private(0, &opened) != 0 || pico_socket_port(opened, &port) != 0) return SDL_FALSE;
    fcntl(opened, F_SETFL, O_NONBLOCK);
    bell_address.port = port;
    bell = opened;
    return SDL_TRUE;
}

static void silence_bell(void) {
    char byte;
    uint32_t length;
    pico_peer sender;
    int attachment;
    while (pico_udp_receive(bell, &byte, 1, &length, &sender, &attachment) == 0) {}
}

// After an error, SDL looks for events every millisecond.
int PICODESK_WaitEventTimeout(_THIS, int milliseconds) {
    if (input < 0 && pico_event_descriptor(&input) != 0) return -1;
    // An event that was pushed before there was a bell rang none, so SDL must look again.
    if (bell < 0) return open_bell() ? 1 : -1;
    struct pollfd both[2] = {{.fd = input, .events = POLLIN}, {.fd = bell, .events = POLLIN}};
    int ready = poll(both, 2, milliseconds);
    if (both[1].revents != 0) silence_bell();
    return SDL_min(ready, 1);
}

void PICODESK_SendWakeupEvent(_THIS, SDL_Window *window) {
    if (bell >= 0) pico_udp_send(bell, &bell_address, "", 0, PICO_NO_BUFFER);
}
