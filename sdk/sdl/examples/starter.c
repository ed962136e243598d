// A square that the arrow keys move, and that a click puts under the pointer. Space plays a note.

#include <SDL.h>

#define SIDE 80
#define PIXELS_A_SECOND 400
#define RATE 48000

static void play_note(SDL_AudioDeviceID speakers) {
    static Sint16 samples[RATE / 4];
    int count = SDL_arraysize(samples);
    for (int index = 0; index < count; index++) {
        double loudness = 8000.0 * (count - index) / count;
        samples[index] = loudness * SDL_sin(2 * M_PI * 440 * index / RATE);
    }
    SDL_QueueAudio(speakers, samples, sizeof samples);
}

int main(void) {
    SDL_Window *window;
    SDL_Renderer *renderer;
    if (SDL_Init(SDL_INIT_VIDEO | SDL_INIT_AUDIO) != 0 ||
        SDL_CreateWindowAndRenderer(800, 600, SDL_WINDOW_RESIZABLE, &window, &renderer) != 0) {
        SDL_Log("SDL can't start: %s", SDL_GetError());
        return 1;
    }
    SDL_RenderSetVSync(renderer, 1);
    SDL_AudioSpec format = {.freq = RATE, .format = AUDIO_S16, .channels = 1, .samples = 1024};
    SDL_AudioDeviceID speakers = SDL_OpenAudioDevice(NULL, 0, &format, NULL, 0);
    SDL_PauseAudioDevice(speakers, 0);

    SDL_FRect square = {.x = 120, .y = 120, .w = SIDE, .h = SIDE};
    const Uint8 *held = SDL_GetKeyboardState(NULL);
    for (;;) {
        Uint64 began = SDL_GetTicks64();
        SDL_SetRenderDrawColor(renderer, 0x24, 0x1f, 0x31, SDL_ALPHA_OPAQUE);
        SDL_RenderClear(renderer);
        SDL_SetRenderDrawColor(renderer, 0x62, 0xa0, 0xea, SDL_ALPHA_OPAQUE);
        SDL_RenderFillRectF(renderer, &square);
        SDL_RenderPresent(renderer);

        int across = held[SDL_SCANCODE_RIGHT] - held[SDL_SCANCODE_LEFT];
        int down = held[SDL_SCANCODE_DOWN] - held[SDL_SCANCODE_UP];
        float step = PIXELS_A_SECOND * (SDL_GetTicks64() - began) / 1000.0f;
        square.x += across * step;
        square.y += down * step;
        // While nothing moves, the app uses no CPU.
        if (across == 0 && down == 0) SDL_WaitEvent(NULL);

        for (SDL_Event event; SDL_PollEvent(&event);) {
            if (event.type == SDL_QUIT) return 0;
            if (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_SPACE) play_note(speakers);
            if (event.type == SDL_MOUSEBUTTONDOWN) {
                square.x = event.button.x - SIDE / 2;
                square.y = event.button.y - SIDE / 2;
            }
        }
    }
}
