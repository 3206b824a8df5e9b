"""A chart of two recordings, with a strip for each label, drawn with Pillow."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sensorgym._base.arrays import Array
from sensorgym._base.safe_writes import FilePath, replacing
from sensorgym._base.text import printable, rounded
from sensorgym.inspector.reports.bars import BLUE, DIM, INK, ORANGE, check_png, shortened

_MOST_STRIPS, _MOST_STEPS = 12, 300  # In a longer stretch, a lag of one step would not show.
_ZOOM = 2  # It is drawn larger, for smooth lines.
_WIDTH, _LEFT, _MARGIN, _HEADER, _STRIP, _PLOT = (_ZOOM * it for it in (900, 84, 20, 56, 132, 90))


def save_curves(
    path: FilePath, captions: Sequence[tuple[str, str]], simulated: Array, real: Array
) -> None:
    """Draw the start of both recordings, which are (label, step), under names and notes."""
    check_png(path)
    strips, steps = min(len(captions), _MOST_STRIPS), min(real.shape[1], _MOST_STEPS)
    picture = Image.new("RGB", (_WIDTH, _HEADER + _STRIP * strips + _MARGIN // 2), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(16 * _ZOOM)
    draw.text((_LEFT, _MARGIN), "simulated", BLUE, font)
    draw.text((_LEFT + font.getlength("simulated    "), _MARGIN), "real", ORANGE, font)
    shown = f"{steps:,} of {real.shape[1]:,} steps, {strips} of {len(captions):,} labels"
    draw.text((_WIDTH - _MARGIN, _MARGIN), shown, DIM, font, "ra")
    xs = np.linspace(_LEFT, _WIDTH - _MARGIN, steps)
    for i, (name, note) in enumerate(captions[:strips]):
        y = _HEADER + _STRIP * i
        draw.text((_LEFT, y), shortened(printable(name)), INK, font)
        draw.text((_WIDTH - _MARGIN, y), note, DIM, font, "ra")
        top, both = y + 24 * _ZOOM, np.array([real[i, :steps], simulated[i, :steps]])
        draw.rectangle((_LEFT, top, _WIDTH - _MARGIN, top + _PLOT), (244, 246, 249))
        if not np.isfinite(both).any():
            continue
        low, high = np.nanmin(both), np.nanmax(both)
        for value, at, anchor in ((high, top, "rt"), (low, top + _PLOT, "rb")):
            draw.text((_LEFT - 4 * _ZOOM, at), rounded(value, 2), DIM, font, anchor)
        for values, color in zip(both, (ORANGE, BLUE), strict=True):
            points = np.column_stack([xs, top + _PLOT * (high - values) / (high - low or 1)])
            draw.line(points[np.isfinite(values)].ravel().tolist(), color, 3, "curve")
    with replacing(path) as file:
        picture.reduce(_ZOOM).save(file, "PNG")
