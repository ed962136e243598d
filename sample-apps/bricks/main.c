// Bricks: bat and ball, at 60 frames a second. F shows the frame rate in the tab's title.

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "game.h"
#include "pico.h"
#include "sound.h"
#include "view.h"

static const int64_t SECOND = 1000000000, STEP = SECOND / STEPS_PER_SECOND;
static const char BEST_FILE[] = "/data/best";
enum { KEY_SPEED = 11, MAX_EVENTS = 64, MAX_LAG = 6 };

static Game game;
static bool goes_left, goes_right, shows_rate;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

// Reads the best score on the first call, and keeps each better one after that.
static void remember_best(void) {
    static int kept = -1;
    if (kept == game.best) return;
    FILE *file = fopen(BEST_FILE, kept < 0 ? "r" : "w");
    if (file) {
        if (kept >= 0) fprintf(file, "%d\n", game.best);
        else if (fscanf(file, "%d", &game.best) != 1 || game.best < 0) game.best = 0;
        fclose(file);
    }
    kept = game.best;
}

// Time asleep is left out.
static void count_frame(bool is_busy) {
    static int64_t since;
    static int frames = -1;
    int64_t time = now();
    if (!is_busy) frames = -1;
    else if (++frames == 0) since = time;
    if (frames < STEPS_PER_SECOND) return;
    char title[48];
    snprintf(title, sizeof title, "Bricks, %.1f frames a second", (double)frames * SECOND / (time - since));
    if (shows_rate) pico_title_set(title, strlen(title));
    since = time, frames = 0;
}

static bool handle(const pico_event *event) {
    bool is_down = event->kind == PICO_KEY_DOWN;
    switch (event->kind) {
    case PICO_RESIZE: return view_open();
    case PICO_POINTER_MOVE: game_move_bat(&game, view_field_x(event->x)); break;
    case PICO_POINTER_DOWN: game_press(&game); break;
    case PICO_FOCUS:
        if (!event->code && game.phase == PLAYING) game.phase = PAUSED;
        break;
    case PICO_KEY_DOWN:
    case PICO_KEY_UP:
        if (event->code == PICO_KEY_LEFT || event->code == 'a') goes_left = is_down;
        if (event->code == PICO_KEY_RIGHT || event->code == 'd') goes_right = is_down;
        if (is_down && event->code == ' ') game_press(&game);
        if (is_down && (event->code == 'p' || event->code == 27) && game.phase == PLAYING) game.phase = PAUSED;
        if (is_down && event->code == 'f' && !(shows_rate = !shows_rate)) pico_title_set("", 0);
        break;
    }
    return true;
}

// Takes input until the deadline; or, if there is none, until some has come.
static bool take_input(int64_t deadline) {
    do {
        pico_event events[MAX_EVENTS];
        uint32_t count;
        int64_t left = deadline - now(), timeout = deadline == PICO_FOREVER ? PICO_FOREVER : left > 0 ? left : 0;
        if (pico_event_wait(events, MAX_EVENTS, timeout, &count) != 0) return false;
        for (uint32_t index = 0; index < count; index++)
            if (!handle(&events[index])) return false;
    } while (now() < deadline);
    return true;
}

int main(void) {
    pico_link_accept();
    remember_best();
    game_begin(&game);
    if (!view_open()) return fputs("Bricks needs a screen\n", stderr), 1;
    Phase phase = game.phase;
    for (int64_t due = now(); view_show(&game);) {
        if (phase != game.phase) pico_cursor_set((phase = game.phase) == PLAYING ? PICO_CURSOR_HIDDEN : PICO_CURSOR_ARROW);
        // With nothing moving or sounding, it sleeps.
        bool is_busy = sound_feed() || game.phase == PLAYING || goes_left || goes_right;
        count_frame(is_busy);
        if (!take_input(is_busy ? due += STEP : PICO_FOREVER)) break;
        if (!is_busy || now() - due > MAX_LAG * STEP) due = now();
        game_move_bat(&game, game.bat + KEY_SPEED * (goes_right - goes_left));
        game_step(&game);
        remember_best();
    }
    return 1;
}
