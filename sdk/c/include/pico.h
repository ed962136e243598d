// What a Picodesk app can do beyond WASI, for C and C++. Build with `picodesk cc`, or for wasm32-wasi; there is nothing to link.
//
// Each function returns 0 or an errno. Text is UTF-8 with a length, and no closing NUL. A function that takes a
// capacity writes the length that it needs, and returns ENOBUFS if that is more. docs/imports.md has the rules.

#ifndef PICO_H
#define PICO_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PICO_IMPORT(name) __attribute__((import_module("pico"), import_name(#name))) int pico_##name
#define PICO_FOREVER (-1)

// Canvas and input

typedef struct { uint32_t width, height, scale; } pico_size;  // scale is in hundredths
typedef struct { uint32_t x, y, width, height; } pico_rect;
typedef struct { uint32_t kind, code; int32_t x, y; uint32_t modifiers; } pico_event;

enum {
    PICO_RESIZE = 1, PICO_POINTER_MOVE, PICO_POINTER_DOWN, PICO_POINTER_UP, PICO_WHEEL, PICO_KEY_DOWN, PICO_KEY_UP,
    PICO_TEXT, PICO_FOCUS, PICO_POINTER_LEAVE, PICO_THEME, PICO_LINK, PICO_RESUME, PICO_POINTER_LOCK, PICO_POINTER_MOTION,
    PICO_GRANTS = 17, PICO_DROP, PICO_SCREEN_READER, PICO_NODE_PRESS, PICO_NODE_FOCUS, PICO_NODE_SELECT,
};
enum { PICO_SHIFT = 1, PICO_CONTROL = 2, PICO_ALT = 4, PICO_REPEAT = 8 };
// Other keys have their character, in lower case.
enum {
    PICO_KEY_LEFT = 0x110000, PICO_KEY_RIGHT, PICO_KEY_UP_ARROW, PICO_KEY_DOWN_ARROW, PICO_KEY_HOME, PICO_KEY_END,
    PICO_KEY_PAGE_UP, PICO_KEY_PAGE_DOWN, PICO_KEY_INSERT, PICO_KEY_F1,
};
// These keys, PICO_REPEAT and PICO_SCANCODE come only after pico_scancodes_set(1).
enum {
    PICO_KEY_OTHER = 0x110100, PICO_KEY_SHIFT, PICO_KEY_CONTROL, PICO_KEY_ALT, PICO_KEY_SUPER, PICO_KEY_ALT_GRAPH,
    PICO_KEY_CAPS_LOCK,
};
// The key's place, as numbered in Linux's input-event-codes.h, or 0.
#define PICO_SCANCODE(event) ((event)->modifiers >> 16)

PICO_IMPORT(canvas_open)(pico_size *size);
PICO_IMPORT(canvas_present)(const uint32_t *pixels, uint32_t x, uint32_t y, uint32_t width, uint32_t height);
PICO_IMPORT(canvas_blit)(const void *pixels, uint32_t stride, const pico_rect *place);  // stride is in bytes
PICO_IMPORT(canvas_wait)(void);
PICO_IMPORT(event_wait)(pico_event *events, uint32_t capacity, int64_t nanoseconds, uint32_t *count);
PICO_IMPORT(event_descriptor)(int *fd);
PICO_IMPORT(scancodes_set)(uint32_t is_on);
PICO_IMPORT(pointer_lock)(uint32_t is_locked);

// The tab

enum {
    PICO_CURSOR_ARROW, PICO_CURSOR_HIDDEN, PICO_CURSOR_HAND, PICO_CURSOR_TEXT, PICO_CURSOR_CROSSHAIR, PICO_CURSOR_MOVE,
    PICO_CURSOR_GRAB, PICO_CURSOR_GRABBING, PICO_CURSOR_RESIZE_ACROSS, PICO_CURSOR_RESIZE_DOWN,
    PICO_CURSOR_RESIZE_FALLING, PICO_CURSOR_RESIZE_RISING, PICO_CURSOR_WAIT, PICO_CURSOR_NOT_ALLOWED, PICO_CURSOR_CELL,
};

PICO_IMPORT(title_set)(const char *text, uint32_t length);
PICO_IMPORT(cursor_set)(uint32_t cursor);
PICO_IMPORT(caret_set)(const pico_rect *rect);
PICO_IMPORT(unsaved_set)(uint32_t is_unsaved);
PICO_IMPORT(edit_menu_show)(void);

// Screen readers: see docs/accessibility.md. A tree is its nodes, each followed by its name and its value.

typedef struct { uint32_t id, depth, role, states; pico_rect bounds; uint32_t anchor, caret, name_length, value_length; } pico_node;

enum {
    PICO_ROLE_GROUP, PICO_ROLE_LABEL, PICO_ROLE_BUTTON, PICO_ROLE_LINK, PICO_ROLE_CHECK_BOX, PICO_ROLE_RADIO_BUTTON,
    PICO_ROLE_TEXT_FIELD, PICO_ROLE_TEXT_AREA, PICO_ROLE_PASSWORD, PICO_ROLE_TERMINAL, PICO_ROLE_DOCUMENT, PICO_ROLE_IMAGE,
    PICO_ROLE_SLIDER, PICO_ROLE_COMBO_BOX, PICO_ROLE_PROGRESS_BAR, PICO_ROLE_LIST, PICO_ROLE_LIST_ITEM, PICO_ROLE_MENU,
    PICO_ROLE_MENU_ITEM, PICO_ROLE_DIALOG, PICO_ROLE_HEADING,
};
enum { PICO_STATE_FOCUSED = 1, PICO_STATE_FOCUSABLE = 2, PICO_STATE_PRESSABLE = 4, PICO_STATE_DISABLED = 8, PICO_STATE_ON = 16 };

PICO_IMPORT(accessibility_set)(const void *tree, uint32_t length);

// The values of TZ and LANG. Unlike getenv, these are up to date after a resume.

PICO_IMPORT(time_zone_get)(char *name, uint32_t capacity, uint32_t *length);
PICO_IMPORT(language_get)(char *name, uint32_t capacity, uint32_t *length);

// Links and frames

PICO_IMPORT(link_open)(const char *link, uint32_t length);
PICO_IMPORT(link_follow)(const char *link, uint32_t length);
PICO_IMPORT(grant_path)(uint32_t grant, char *path, uint32_t capacity, uint32_t *length);
PICO_IMPORT(link_accept)(void);
PICO_IMPORT(link_get)(char *link, uint32_t capacity, uint32_t *length);
PICO_IMPORT(link_set)(const char *link, uint32_t length);
PICO_IMPORT(frame_open)(const char *link, uint32_t length, const pico_rect *rect, uint32_t *frame);
PICO_IMPORT(frame_move)(uint32_t frame, const pico_rect *rect);
PICO_IMPORT(frame_close)(uint32_t frame);

// Clipboard, documents, printing and sound

enum { PICO_FORMAT_TEXT, PICO_FORMAT_HTML, PICO_FORMAT_PICTURE, PICO_FORMAT_SELECTION };
enum { PICO_READ, PICO_EDIT, PICO_SAVE };
enum { PICO_AUDIO_RATE = 48000 };

PICO_IMPORT(clipboard_read)(char *text, uint32_t capacity, uint32_t *length);
PICO_IMPORT(clipboard_write)(const char *text, uint32_t length);
PICO_IMPORT(clipboard_read_as)(uint32_t format, void *bytes, uint32_t capacity, uint32_t *length);
PICO_IMPORT(clipboard_write_as)(uint32_t format, const void *bytes, uint32_t length);
PICO_IMPORT(print)(const void *pdf, uint32_t length);
// Fetches all of an open file of /app. It gives EAGAIN where a read would wait for the network to come back.
PICO_IMPORT(file_fetch)(int fd);
PICO_IMPORT(document_choose)(uint32_t purpose, const char *name, uint32_t name_length, const char *extensions,
                             uint32_t extensions_length, uint32_t *document);
PICO_IMPORT(document_list)(char *text, uint32_t capacity, uint32_t *length);
PICO_IMPORT(document_read)(uint32_t document, void *bytes, uint32_t capacity, uint32_t *length);
// Fails with ESTALE, and leaves the file alone, if another program has changed it since it was last read or written.
PICO_IMPORT(document_write)(uint32_t document, const void *bytes, uint32_t length);
PICO_IMPORT(audio_play)(const int16_t *left_and_right, uint32_t frames, uint32_t *queued);

// The terminal, which termios.h wraps

enum { PICO_TERMINAL_LINES, PICO_TERMINAL_KEYS, PICO_TERMINAL_RAW };
typedef struct { uint16_t columns, rows; } pico_terminal_size;

PICO_IMPORT(terminal_mode_set)(uint32_t mode);
PICO_IMPORT(terminal_size_get)(pico_terminal_size *size);
PICO_IMPORT(terminal_resize_take)(uint32_t *has_resized);

// Keys: see docs/attestation.md

enum { PICO_KEY_FOR_APP, PICO_KEY_FOR_RELEASE };

PICO_IMPORT(app_key)(uint32_t scope, uint8_t key[32]);
PICO_IMPORT(attest)(const uint8_t data[64], uint8_t attestation[232]);

// Snapshots

PICO_IMPORT(startup_done)(void);
PICO_IMPORT(resume_count)(uint32_t *count);

// Children. The module exports `pico_child_run(uint32_t function)`, which a child runs in place of `main`.

typedef struct { uint32_t setup, allow; uint64_t memory, nanoseconds; } pico_terms;

enum { PICO_ALLOW_CLOCK = 1, PICO_ALLOW_RANDOM = 2, PICO_ALLOW_KEY = 4, PICO_ALLOW_ATTEST = 8, PICO_ALLOW_NETWORK = 16 };
enum { PICO_RETURNED, PICO_CRASHED, PICO_OUT_OF_TIME, PICO_OUT_OF_MEMORY, PICO_INTERRUPTED };

PICO_IMPORT(child_prepare)(const pico_terms *terms);
PICO_IMPORT(child_start)(const pico_terms *terms, uint32_t function, const void *input, uint32_t length, uint32_t *call);
PICO_IMPORT(child_wait)(uint32_t call, int64_t nanoseconds, void *bytes, uint32_t capacity, uint32_t *length, uint32_t *outcome);
PICO_IMPORT(child_cancel)(uint32_t call);
PICO_IMPORT(child_input)(void *bytes, uint32_t capacity, uint32_t *length);
PICO_IMPORT(child_output)(const void *bytes, uint32_t length);

// Sockets, which then work with read, write, accept, poll and close

typedef struct { uint8_t address[16]; uint16_t port; } pico_endpoint;  // IPv4 is ::ffff:a.b.c.d
typedef struct { pico_endpoint endpoint; uint8_t app[32]; } pico_peer;

#define PICO_NO_BUFFER (-1)

PICO_IMPORT(host_look_up)(const char *name, uint32_t length, uint8_t (*addresses)[16], uint32_t capacity, uint32_t *count);
// The same, but it gives EAGAIN until the answer has come.
PICO_IMPORT(host_try_look_up)(const char *name, uint32_t length, uint8_t (*addresses)[16], uint32_t capacity, uint32_t *count);
PICO_IMPORT(tcp_connect)(const pico_endpoint *to, int64_t nanoseconds, int *fd);
PICO_IMPORT(tcp_listen)(uint32_t port, int *fd);
PICO_IMPORT(udp_bind)(uint32_t port, int *fd);
PICO_IMPORT(tcp_listen_private)(uint32_t port, int *fd);
PICO_IMPORT(udp_bind_private)(uint32_t port, int *fd);
PICO_IMPORT(udp_send)(int fd, const pico_endpoint *to, const void *bytes, uint32_t length, int buffer);
PICO_IMPORT(udp_receive)(int fd, void *bytes, uint32_t capacity, uint32_t *length, pico_peer *from, int *buffer);
PICO_IMPORT(socket_peer)(int fd, pico_peer *peer);
PICO_IMPORT(socket_port)(int fd, uint32_t *port);
PICO_IMPORT(socket_timeout_set)(int fd, uint32_t is_for_writing, int64_t nanoseconds);
PICO_IMPORT(buffer_seal)(const void *bytes, uint32_t length, int *buffer);
PICO_IMPORT(app_find)(const char *link, uint32_t length, pico_peer *app);
PICO_IMPORT(app_link)(const uint8_t address[16], char *link, uint32_t capacity, uint32_t *length);

#ifdef __cplusplus
}
#endif

#endif
