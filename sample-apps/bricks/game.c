#include "game.h"

#include <math.h>
#include <string.h>

#include "sound.h"

// The ball moves this many times in a step, so that it never passes through a brick.
enum { SUBSTEPS = 4 };

static void build_wall(Game *game) {
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            game->bricks[row][column] = game->level % 2 == 0 || (row + column) % 3 != 0;
}

static void hold_ball(Game *game) {
    game->phase = SERVING;
    game_move_bat(game, game->bat);
}

// `slant` runs from -1, far to the left, to 1.
static void launch(Game *game, float slant) {
    float speed = fminf(6.0f + 0.8f * game->level + game->score / 400.0f, 14.0f), angle = slant * 1.1f;
    game->dx = speed * sinf(angle);
    game->dy = -speed * cosf(angle);
}

static bool break_brick(Game *game, float x, float y) {
    int row = (int)floorf((y - WALL_TOP) / BRICK_HEIGHT), column = (int)floorf((x - WALL_LEFT) / BRICK_WIDTH);
    if (row < 0 || row >= ROWS || column < 0 || column >= COLUMNS || !game->bricks[row][column]) return false;
    game->bricks[row][column] = false;
    game->score += 5 * (ROWS - row);
    if (game->score > game->best) game->best = game->score;
    sound_note(440 + 88 * (ROWS - row), 0.12f);
    return true;
}

static void move_ball(Game *game) {
    game->x += game->dx / SUBSTEPS;
    game->y += game->dy / SUBSTEPS;
    float ahead_x = game->x + copysignf(BALL_RADIUS, game->dx), ahead_y = game->y + copysignf(BALL_RADIUS, game->dy);
    bool at_side = ahead_x < 0 || ahead_x > FIELD_WIDTH, at_ceiling = ahead_y < CEILING;
    if (at_side || at_ceiling) sound_note(220, 0.06f);
    if (at_side || break_brick(game, ahead_x, game->y)) game->dx = -game->dx;
    if (at_ceiling || break_brick(game, game->x, ahead_y)) game->dy = -game->dy;

    float slant = (game->x - game->bat) / (BAT_WIDTH / 2.0f + BALL_RADIUS);
    if (game->dy > 0 && ahead_y >= BAT_TOP && ahead_y < BAT_TOP + BAT_HEIGHT && fabsf(slant) <= 1) {
        launch(game, slant);
        sound_note(330, 0.1f);
    }
}

void game_begin(Game *game) {
    *game = (Game){.best = game->best, .bat = FIELD_WIDTH / 2.0f, .lives = 3};
    build_wall(game);
    hold_ball(game);
}

void game_press(Game *game) {
    if (game->phase == OVER) return game_begin(game);
    if (game->phase == SERVING) {
        launch(game, 0.3f);
        sound_note(523, 0.2f);
    }
    game->phase = PLAYING;
}

void game_move_bat(Game *game, float centre) {
    if (game->phase == PAUSED || game->phase == OVER) return;
    game->bat = fminf(fmaxf(centre, BAT_WIDTH / 2.0f), FIELD_WIDTH - BAT_WIDTH / 2.0f);
    if (game->phase == SERVING) game->x = game->bat, game->y = BAT_TOP - BALL_RADIUS;
}

void game_step(Game *game) {
    if (game->phase != PLAYING) return;
    for (int substep = 0; substep < SUBSTEPS; substep++) move_ball(game);
    if (!memchr(game->bricks, true, sizeof game->bricks)) {
        game->level++;
        build_wall(game);
        hold_ball(game);
        for (int note = 4; note <= 6; note++) sound_note(131 * note, 0.8f);
    } else if (game->y > FIELD_HEIGHT + BALL_RADIUS) {
        hold_ball(game);
        if (--game->lives == 0) game->phase = OVER;
        sound_note(110, 0.6f);
    }
}
