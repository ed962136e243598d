// A few voices, mixed into the stream that the shell plays.

#ifndef SOUND_H
#define SOUND_H

#include <stdbool.h>

void sound_note(float hertz, float seconds);
// Tops up the shell's queue. Returns whether a note still sounds.
bool sound_feed(void);

#endif
