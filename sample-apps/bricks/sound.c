#include "sound.h"

#include <math.h>
#include <string.h>

#include "pico.h"

// Enough frames wait that a late step leaves no gap, and few enough that a note keeps up with the ball.
enum { VOICES = 8, AHEAD = PICO_AUDIO_RATE / 15, LOUDNESS = 3600, ATTACK = 96 };

static struct Voice {
    float hertz;
    int played, length;
} voices[VOICES];

void sound_note(float hertz, float seconds) {
    static unsigned next;
    voices[next++ % VOICES] = (struct Voice){hertz, 0, (int)(seconds * PICO_AUDIO_RATE)};
}

// A triangle wave that dies away.
static float next_sample(struct Voice *voice) {
    float turns = voice->hertz * voice->played / PICO_AUDIO_RATE, left = 1 - (float)voice->played / voice->length;
    return (4 * fabsf(turns - floorf(turns) - 0.5f) - 1) * left * fminf(1, (float)voice->played++ / ATTACK);
}

bool sound_feed(void) {
    static int16_t samples[AHEAD][2];
    bool sounds = false;
    uint32_t queued;
    for (int voice = 0; voice < VOICES; voice++) sounds |= voices[voice].played < voices[voice].length;
    if (!sounds) return false;
    if (pico_audio_play(samples[0], 0, &queued) != 0) {
        // With no speakers, the game goes on in silence.
        memset(voices, 0, sizeof voices);
        return false;
    }
    uint32_t count = queued < AHEAD ? AHEAD - queued : 0;
    for (uint32_t frame = 0; frame < count; frame++) {
        float sum = 0;
        for (struct Voice *voice = voices; voice < voices + VOICES; voice++)
            if (voice->played < voice->length) sum += next_sample(voice);
        samples[frame][0] = samples[frame][1] = (int16_t)(sum * LOUDNESS);
    }
    pico_audio_play(samples[0], count, &queued);
    return true;
}
