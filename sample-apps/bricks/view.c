#include "view.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pico.h"

static const uint32_t SURROUND = 0x0d0b14, FIELD = 0x1b1730, INK = 0xf6f5f4, BAT = 0x99c1f1;
static const uint32_t BRICKS[ROWS] = {0xed333b, 0xff7800, 0xf6d32d, 0x33d17a, 0x3584e4, 0xc061cb};

// Three dots by five: an octal digit for each row, from the top.
static const uint16_t FONT[128] = {
    ['0'] = 075557, ['1'] = 026227, ['2'] = 071747, ['3'] = 071317, ['4'] = 055711, ['5'] = 074717, ['6'] = 074757,
    ['7'] = 071122, ['8'] = 075757, ['9'] = 075717, ['A'] = 025755, ['B'] = 065656, ['C'] = 034443, ['D'] = 065556,
    ['E'] = 074647, ['G'] = 034553, ['I'] = 072227, ['K'] = 055655, ['L'] = 044447, ['M'] = 057755, ['O'] = 025552,
    ['P'] = 065644, ['R'] = 065655, ['S'] = 034216, ['T'] = 072222, ['U'] = 055557, ['V'] = 055552, ['Y'] = 055222,
};

typedef struct {
    int left, top, right, bottom;
} Area;

static pico_size size;
static uint32_t *pixels;
static float scale, left, top;
// What the canvas shows, unless it is new; and the part of it that is being drawn.
static Game shown;
static bool is_new;
static Area clip;

static Area on_canvas(float x, float y, float width, float height) {
    return (Area){lroundf(left + x * scale), lroundf(top + y * scale), lroundf(left + (x + width) * scale),
                  lroundf(top + (y + height) * scale)};
}

static Area overlap(Area one, Area other) {
    return (Area){fmax(one.left, other.left), fmax(one.top, other.top), fmin(one.right, other.right),
                  fmin(one.bottom, other.bottom)};
}

static Area join(Area one, Area other) {
    return (Area){fmin(one.left, other.left), fmin(one.top, other.top), fmax(one.right, other.right),
                  fmax(one.bottom, other.bottom)};
}

static void fill(Area area, uint32_t colour) {
    area = overlap(area, clip);
    for (int y = area.top; y < area.bottom; y++)
        for (int x = area.left; x < area.right; x++) pixels[y * size.width + x] = colour;
}

// `anchor` is the share of the text that lies to the left of `x`.
static void write_text(const char *text, float x, float y, float dot, float anchor) {
    for (x -= anchor * dot * (4 * strlen(text) - 1); *text; text++, x += 4 * dot)
        for (int bit = 0; bit < 15; bit++)
            if (FONT[(int)*text] >> (14 - bit) & 1) fill(on_canvas(x + bit % 3 * dot, y + bit / 3 * dot, dot, dot), INK);
}

static void draw_ball(float x, float y, float radius) {
    int rows = (int)(radius * scale);
    for (int row = -rows; row < rows; row++) {
        float middle = (row + 0.5f) / scale, half = sqrtf(radius * radius - middle * middle);
        Area line = on_canvas(x - half, y, 2 * half, 0);
        fill((Area){line.left, line.top + row, line.right, line.top + row + 1}, INK);
    }
}

static void draw(const Game *game) {
    char text[32];
    fill(clip, SURROUND);
    fill(on_canvas(0, CEILING, FIELD_WIDTH, FIELD_HEIGHT - CEILING), FIELD);
    snprintf(text, sizeof text, "SCORE %d", game->score);
    write_text(text, 4, 12, 4, 0);
    snprintf(text, sizeof text, "BEST %d", game->best);
    write_text(text, FIELD_WIDTH - 4, 12, 4, 1);
    for (int life = 0; life < game->lives; life++) draw_ball(FIELD_WIDTH / 2 + 22 * (life - 1), 22, 6);
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) {
            float x = WALL_LEFT + column * BRICK_WIDTH, y = WALL_TOP + row * BRICK_HEIGHT;
            if (game->bricks[row][column]) fill(on_canvas(x + 2, y + 2, BRICK_WIDTH - 4, BRICK_HEIGHT - 4), BRICKS[row]);
        }
    fill(on_canvas(game->bat - BAT_WIDTH / 2, BAT_TOP, BAT_WIDTH, BAT_HEIGHT), BAT);
    if (game->phase != OVER) draw_ball(game->x, game->y, BALL_RADIUS);
    if (game->phase == PAUSED || game->phase == OVER)
        write_text(game->phase == OVER ? "GAME OVER" : "PAUSED", FIELD_WIDTH / 2, 300, 9, 0.5f);
    if (game->phase != PLAYING) write_text("CLICK OR PRESS SPACE TO PLAY", FIELD_WIDTH / 2, 380, 4, 0.5f);
}

static Area moving_parts(const Game *game) {
    float reach = BALL_RADIUS + 2;
    return join(on_canvas(game->x - reach, game->y - reach, 2 * reach, 2 * reach),
                on_canvas(game->bat - BAT_WIDTH / 2, BAT_TOP, BAT_WIDTH, BAT_HEIGHT));
}

bool view_open(void) {
    if (pico_canvas_open(&size) != 0) return false;
    pixels = realloc(pixels, sizeof *pixels * size.width * size.height);
    scale = fminf((float)size.width / FIELD_WIDTH, (float)size.height / FIELD_HEIGHT);
    left = (size.width - FIELD_WIDTH * scale) / 2;
    top = (size.height - FIELD_HEIGHT * scale) / 2;
    is_new = true;
    return pixels != NULL;
}

bool view_show(const Game *game) {
    clip = (Area){0, 0, size.width, size.height};
    if (!is_new && game->phase == shown.phase && game->score == shown.score && game->lives == shown.lives) {
        if (game->x == shown.x && game->y == shown.y && game->bat == shown.bat) return true;
        clip = overlap(clip, join(moving_parts(game), moving_parts(&shown)));
    }
    shown = *game;
    is_new = false;
    draw(game);
    return pico_canvas_present(pixels, clip.left, clip.top, clip.right - clip.left, clip.bottom - clip.top) == 0;
}

float view_field_x(int x) { return (x - left) / scale; }
