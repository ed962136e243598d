// An SDL program that reports its events to a test's socket, in the form that `puppet` uses, and obeys lines from it.
//
// Its link ends in `?127.0.0.1:PORT`. Its window is 640 by 480.

#include <SDL.h>
#include <arpa/inet.h>
#include <unistd.h>

static int test;

static int call_test(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    address.sin_port = htons(atoi(strchr(strchr(getenv("PICO_LINK"), '?'), ':') + 1));
    test = socket(AF_INET, SOCK_STREAM, 0);
    return connect(test, (struct sockaddr *)&address, sizeof address);
}

static int read_commands(void *unused) {
    FILE *lines = fdopen(test, "r");
    for (char line[256]; fgets(line, sizeof line, lines) != NULL;) {
        line[strcspn(line, "\n")] = '\0';
        SDL_PushEvent(&(SDL_Event){.user = {.type = SDL_USEREVENT, .data1 = strdup(line)}});
    }
    return 0;
}

static Uint32 ring(Uint32 interval, void *unused) {
    SDL_PushEvent(&(SDL_Event){.user = {.type = SDL_USEREVENT + 1}});
    return 0;
}

static void hum(void *unused, Uint8 *bytes, int length) {
    for (int index = 0; index < length / 2; index++) ((Sint16 *)bytes)[index] = 2000;
}

static const char *obey(const char *line) {
    int error = 0;
    if (strcmp(line, "paste") == 0) return SDL_GetClipboardText();
    if (strncmp(line, "copy ", 5) == 0) error = SDL_SetClipboardText(line + 5);
    if (strncmp(line, "relative ", 9) == 0) error = SDL_SetRelativeMouseMode(atoi(line + 9));
    if (strcmp(line, "timer") == 0) error = SDL_AddTimer(20, ring, NULL) == 0;
    if (strcmp(line, "hum") == 0) {
        error = SDL_OpenAudio(&(SDL_AudioSpec){.freq = 48000, .format = AUDIO_S16, .channels = 1, .callback = hum}, NULL);
        SDL_PauseAudio(0);
    }
    return error == 0 ? "done" : SDL_GetError();
}

static void report(const SDL_Event *event, int code, int x, int y, int modifiers) {
    dprintf(test, "event %u %d %d %d %d\n", event->type, code, x, y, modifiers);
}

int main(void) {
    if (SDL_Init(SDL_INIT_EVERYTHING) != 0 || call_test() != 0) return 1;
    SDL_Window *window = SDL_CreateWindow("Reporter", 0, 0, 640, 480, 0);
    SDL_Renderer *renderer = SDL_CreateRenderer(window, -1, SDL_RENDERER_ACCELERATED | SDL_RENDERER_PRESENTVSYNC);
    if (renderer == NULL) return 2;
    SDL_SetRenderDrawColor(renderer, 0x12, 0x34, 0x56, SDL_ALPHA_OPAQUE);
    SDL_RenderClear(renderer);
    SDL_RenderPresent(renderer);
    SDL_CreateThread(read_commands, "commands", NULL);
    for (SDL_Event event; SDL_WaitEvent(&event);) {
        switch (event.type) {
        case SDL_USEREVENT:
            dprintf(test, "= %s\n", obey(event.user.data1));
            break;
        case SDL_KEYDOWN:
        case SDL_KEYUP:
            report(&event, event.key.keysym.scancode, event.key.keysym.sym, 0, event.key.keysym.mod);
            break;
        case SDL_TEXTINPUT:
            report(&event, event.text.text[0], 0, 0, 0);
            break;
        case SDL_MOUSEMOTION:
            report(&event, 0, event.motion.xrel, event.motion.yrel, 0);
            break;
        case SDL_MOUSEBUTTONDOWN:
        case SDL_MOUSEBUTTONUP:
            report(&event, event.button.button, event.button.x, event.button.y, 0);
            break;
        case SDL_MOUSEWHEEL:
            report(&event, 0, event.wheel.x, event.wheel.y, 0);
            break;
        case SDL_USEREVENT + 1:
            report(&event, 0, 0, 0, 0);
            break;
        }
    }
}
