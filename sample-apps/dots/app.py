"""Each click leaves a dot, and the dots are kept. Backspace takes the last one away."""

import colorsys
import json
import math
from pathlib import Path

from wit_world import exports
from wit_world.imports import canvas, tab
from wit_world.imports.types import Rect

SAVED = Path("/data/dots.json")
PAPER = bytes([0xF0, 0xF6, 0xFA, 0])
RADIUS = 24
# Kinds of event, and a key's code.
RESIZE, POINTER_DOWN, KEY_DOWN = 1, 3, 6
BACKSPACE = 8


def colour(index: int) -> bytes:
    red, green, blue = (round(part * 255) for part in colorsys.hsv_to_rgb(index * 0.618 % 1, 0.7, 0.9))
    return bytes([blue, green, red, 0])


def draw(size: canvas.Size, dots: list[list[int]]) -> None:
    pixels = bytearray(PAPER * (size.width * size.height))
    radius = RADIUS * size.scale // 100
    for index, (x, y) in enumerate(dots):
        for row in range(max(y - radius, 0), min(y + radius, size.height)):
            reach = math.isqrt(radius**2 - (row - y) ** 2)
            left, right = max(x - reach, 0), min(x + reach, size.width)
            if left < right:
                start = row * size.width
                pixels[(start + left) * 4 : (start + right) * 4] = colour(index) * (right - left)
    canvas.present(bytes(pixels), Rect(0, 0, size.width, size.height))


class Run(exports.Run):
    def run(self) -> None:
        size = canvas.open()
        dots = json.loads(SAVED.read_text()) if SAVED.exists() else [[size.width // 2, size.height // 2]]
        while True:
            draw(size, dots)
            before = list(dots)
            is_resized = False
            while dots == before and not is_resized:
                for event in canvas.wait_for_events(None):
                    if event.kind == RESIZE:
                        size = canvas.open()
                        is_resized = True
                    elif event.kind == POINTER_DOWN:
                        dots.append([event.x, event.y])
                    elif event.kind == KEY_DOWN and event.code == BACKSPACE and dots:
                        dots.pop()
            if dots != before:
                # A rename replaces the file in one step.
                draft = SAVED.with_suffix(".new")
                draft.write_text(json.dumps(dots))
                draft.replace(SAVED)
                tab.set_title(f"Dots: {len(dots)}")
