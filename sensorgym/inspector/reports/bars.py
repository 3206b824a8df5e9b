"""A bar chart with error bars, drawn with Pillow."""

import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sensorgym._base.safe_writes import FilePath, replacing
from sensorgym._base.text import printable, rounded

Bar = tuple[str, float, float]  # a name, a value and its error

_MOST_BARS, _MOST_LETTERS = 40, 48
_PLOT, _ROW, _MARGIN, _GAP, _HEAD = 560, 36, 24, 16, 72  # pixels
_INK, _DIM, _GAIN, _LOSS = (33, 37, 45), (110, 118, 132), (226, 150, 70), (104, 160, 232)


def check_png(path: FilePath) -> None:
    """Raise unless the name ends in ``.png``."""
    if Path(path).suffix.lower() != ".png":
        raise ValueError(f"the chart's file must end in .png, found {os.fspath(path)!r}")


def save_bars(path: FilePath, bars: Sequence[Bar], title: str, note: str) -> None:
    """Draw a bar for each row, in order. Of very many rows, only the longest are drawn."""
    check_png(path)
    if len(bars) > _MOST_BARS:
        note += f"; the largest {_MOST_BARS} of {len(bars):,}"
        bars = sorted(bars, key=lambda bar: -abs(bar[1]))[:_MOST_BARS]
    font, large = ImageFont.load_default(18), ImageFont.load_default(22)
    names = [_shortened(printable(name)) for name, _, _ in bars]
    figures = [f"{rounded(value, 4)} ± {rounded(error, 2)}" for _, value, error in bars]
    left = _MARGIN + max(map(font.getlength, names), default=0) + _GAP
    width = left + _PLOT + _GAP + max(map(font.getlength, figures), default=0) + _MARGIN
    width = max(width, 2 * _MARGIN + max(large.getlength(title), font.getlength(note)))
    top, bottom = _MARGIN + _HEAD, _MARGIN + _HEAD + _ROW * len(bars)
    ends = [0, *(value + side * error for _, value, error in bars for side in (-1, 1))]
    least, span = min(ends), max(ends) - min(ends) or 1

    def x(value: float) -> float:
        return left + _PLOT * (value - least) / span

    picture = Image.new("RGB", (round(width), bottom + _MARGIN), "white")
    draw = ImageDraw.Draw(picture)
    draw.text((_MARGIN, _MARGIN), title, _INK, large)
    draw.text((_MARGIN, _MARGIN + 32), note, _DIM, font)
    for i, (_, value, error) in enumerate(bars):
        y = top + _ROW * (i + 0.5)
        draw.text((left - _GAP, y), names[i], _INK, font, "rm")
        draw.text((left + _PLOT + _GAP, y), figures[i], _DIM, font, "lm")
        start, stop = sorted((x(0), x(value)))
        draw.rectangle((start, y - 12, stop, y + 12), _LOSS if value > 0 else _GAIN)
        if error:
            draw.line((x(value - error), y, x(value + error), y), _INK, 2)
            for end in x(value - error), x(value + error):
                draw.line((end, y - 5, end, y + 5), _INK, 2)
    draw.line((x(0), top, x(0), bottom), _DIM)
    with replacing(path) as file:
        picture.save(file, "PNG")


def _shortened(name: str) -> str:
    """A name in ASCII, which is all that Pillow's own font is sure to have, without its middle."""
    name, half = name.encode("ascii", "backslashreplace").decode(), _MOST_LETTERS // 2
    return name if len(name) <= _MOST_LETTERS else f"{name[:half]}...{name[-half:]}"
