"""A bar chart with error bars, drawn with Pillow."""

import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sensorgym._base.safe_writes import FilePath, replacing
from sensorgym._base.text import printable, rounded

Bar = tuple[str, float, float]  # a name, a value and its error

_MAX_BARS, _MAX_LETTERS = 40, 48
_PLOT_WIDTH, _ROW_HEIGHT, _MARGIN, _GAP, _HEADER_HEIGHT = 560, 36, 24, 16, 72  # pixels
INK, DIM, ORANGE, BLUE = (33, 37, 45), (110, 118, 132), (226, 150, 70), (104, 160, 232)


def check_png(path: FilePath) -> None:
    """Raise unless the name ends in ``.png``."""
    if Path(path).suffix.lower() != ".png":
        raise ValueError(f"the chart's file must end in .png, found {os.fspath(path)!r}")


def save_bars(path: FilePath, bars: Sequence[Bar], title: str, note: str) -> None:
    """Draw the bars in order. If there are more than 40, only the longest are drawn."""
    check_png(path)
    if len(bars) > _MAX_BARS:
        note += f"; the largest {_MAX_BARS} of {len(bars):,}"
        bars = sorted(bars, key=lambda bar: -abs(bar[1]))[:_MAX_BARS]
    font, large = ImageFont.load_default(18), ImageFont.load_default(22)
    names = [shortened(printable(name)) for name, _, _ in bars]
    numbers = [f"{rounded(value, 4)} ± {rounded(error, 2)}" for _, value, error in bars]
    left = _MARGIN + max(map(font.getlength, names), default=0) + _GAP
    width = left + _PLOT_WIDTH + _GAP + max(map(font.getlength, numbers), default=0) + _MARGIN
    width = max(width, 2 * _MARGIN + max(large.getlength(title), font.getlength(note)))
    top, bottom = _MARGIN + _HEADER_HEIGHT, _MARGIN + _HEADER_HEIGHT + _ROW_HEIGHT * len(bars)
    ends = [0, *(value + side * error for _, value, error in bars for side in (-1, 1))]
    lowest, span = min(ends), max(ends) - min(ends) or 1

    def x(value: float) -> float:
        return left + _PLOT_WIDTH * (value - lowest) / span

    picture = Image.new("RGB", (round(width), bottom + _MARGIN), "white")
    draw = ImageDraw.Draw(picture)
    draw.text((_MARGIN, _MARGIN), title, INK, large)
    draw.text((_MARGIN, _MARGIN + 32), note, DIM, font)
    for i, (_, value, error) in enumerate(bars):
        y = top + _ROW_HEIGHT * (i + 0.5)
        draw.text((left - _GAP, y), names[i], INK, font, "rm")
        draw.text((left + _PLOT_WIDTH + _GAP, y), numbers[i], DIM, font, "lm")
        start, stop = sorted((x(0), x(value)))
        draw.rectangle((start, y - 12, stop, y + 12), BLUE if value > 0 else ORANGE)
        if error:
            draw.line((x(value - error), y, x(value + error), y), INK, 2)
            for end in x(value - error), x(value + error):
                draw.line((end, y - 5, end, y + 5), INK, 2)
    draw.line((x(0), top, x(0), bottom), DIM)
    with replacing(path) as file:
        picture.save(file, "PNG")


def shortened(name: str) -> str:
    """The name in ASCII, which Pillow's default font has. A long one loses its middle."""
    name, half = name.encode("ascii", "backslashreplace").decode(), _MAX_LETTERS // 2
    return name if len(name) <= _MAX_LETTERS else f"{name[:half]}...{name[-half:]}"
