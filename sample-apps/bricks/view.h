// The field, scaled to fit the canvas.

#ifndef VIEW_H
#define VIEW_H

#include "game.h"

// Opens a canvas of the tab's present size.
bool view_open(void);
// Draws what has changed since the last call.
bool view_show(const Game *game);
// The place on the field that is at this column of the canvas.
float view_field_x(int x);

#endif
