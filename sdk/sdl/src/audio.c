// SDL's audio driver for Picodesk. SDL's own thread mixes, and converts to the one format that the shell plays.

#include "SDL_internal.h"

#include "SDL_audio.h"
#include "SDL_timer.h"
#include "audio/SDL_sysaudio.h"

#include <pico.h>

#define FRAMES_IN_MILLISECOND (PICO_AUDIO_RATE / 1000)
// How much sound is kept waiting, in milliseconds. A busy thread may run for 10 before this one has a turn.
#define LEAD 60
// Silence beyond this many frames is not sent, so that the shell can close the speakers and suspend a hidden tab.
#define LONGEST_SILENCE PICO_AUDIO_RATE
#define FEWEST_FRAMES 256
#define MOST_FRAMES 2048

struct SDL_PrivateAudioData {
    // When all that has been mixed will have been played, counted in frames on SDL's clock.
    Uint64 ends_at;
    Uint32 silent_frames;
    Sint16 samples[2 * MOST_FRAMES];
};

static Uint64 now_in_frames(void) {
    return SDL_GetTicks64() * FRAMES_IN_MILLISECOND;
}

static int open_device(SDL_AudioDevice *device, const char *name) {
    device->hidden = SDL_calloc(1, sizeof *device->hidden);
    if (device->hidden == NULL) return SDL_OutOfMemory();
    device->hidden->silent_frames = LONGEST_SILENCE;
    device->spec.freq = PICO_AUDIO_RATE;
    device->spec.format = AUDIO_S16LSB;
    device->spec.channels = 2;
    device->spec.samples = SDL_clamp(device->spec.samples, FEWEST_FRAMES, MOST_FRAMES);
    SDL_CalculateAudioSpec(&device->spec);
    return 0;
}

static Uint8 *get_buffer(SDL_AudioDevice *device) {
    return (Uint8 *)device->hidden->samples;
}

static SDL_bool is_silent(const Sint16 *samples, int count) {
    Sint16 bits = 0;
    for (int index = 0; index < count; index++) bits |= samples[index];
    return bits == 0;
}

// Sound that the shell refuses, as it does until the first click, is dropped at the pace at which it would have played.
static void play(SDL_AudioDevice *device) {
    struct SDL_PrivateAudioData *self = device->hidden;
    Uint32 frames = device->spec.samples;
    Uint32 if_silent = SDL_min(self->silent_frames + frames, LONGEST_SILENCE);
    self->silent_frames = is_silent(self->samples, 2 * frames) ? if_silent : 0;
    uint32_t queued;
    if (self->silent_frames < LONGEST_SILENCE && pico_audio_play(self->samples, frames, &queued) == 0) {
        self->ends_at = now_in_frames() + queued;
    } else {
        self->ends_at = SDL_max(self->ends_at, now_in_frames()) + frames;
    }
}

static void wait_for_room(SDL_AudioDevice *device) {
    Sint64 ahead = (Sint64)(device->hidden->ends_at - now_in_frames()) / FRAMES_IN_MILLISECOND;
    if (ahead > LEAD) SDL_Delay(ahead - LEAD);
}

static void close_device(SDL_AudioDevice *device) {
    SDL_free(device->hidden);
}

static SDL_bool init(SDL_AudioDriverImpl *driver) {
    driver->OpenDevice = open_device;
    driver->GetDeviceBuf = get_buffer;
    driver->PlayDevice = play;
    driver->WaitDevice = wait_for_room;
    driver->CloseDevice = close_device;
    driver->OnlyHasDefaultOutputDevice = SDL_TRUE;
    driver->SupportsNonPow2Samples = SDL_TRUE;
    return SDL_TRUE;
}

AudioBootStrap PICODESKAUDIO_bootstrap = {.name = "picodesk", .desc = "Picodesk's sound service", .init = init};
