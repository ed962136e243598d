// The rules of the game, on a field of a fixed size.

#ifndef GAME_H
#define GAME_H

#include <stdbool.h>

enum { FIELD_WIDTH = 800, FIELD_HEIGHT = 560, CEILING = 44, STEPS_PER_SECOND = 60 };
enum { COLUMNS = 12, ROWS = 6, BRICK_WIDTH = 64, BRICK_HEIGHT = 24, WALL_LEFT = 16, WALL_TOP = 96 };
enum { BALL_RADIUS = 7, BAT_WIDTH = 112, BAT_HEIGHT = 14, BAT_TOP = 520 };

typedef enum { SERVING, PLAYING, PAUSED, OVER } Phase;

typedef struct {
    Phase phase;
    bool bricks[ROWS][COLUMNS];
    float bat, x, y, dx, dy;
    int score, best, lives, level;
} Game;

void game_begin(Game *game);
// Serves, goes on from a pause, or begins again.
void game_press(Game *game);
void game_move_bat(Game *game, float centre);
void game_step(Game *game);

#endif
