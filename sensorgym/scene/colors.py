"""The colours of shapes: a default for each tag, and checks and packing for those given."""

import colorsys
import functools
import zlib
from typing import Any, TypeAlias

import numpy as np

from sensorgym._base import checks
from sensorgym._base.arrays import Array

Color: TypeAlias = tuple[int, int, int]

_ALIKE = 28  # Colours that are nearer than this in CIELAB are hard to tell apart in small shapes.
_TO_XYZ = np.array([(0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873)])


@functools.cache
def tag_color(tag: str | None) -> Color:
    """A tag's default colour. It follows from the name alone, so it is the same in every scene."""
    if tag is None:
        return (138, 146, 160)
    hue, light = zlib.crc32(f"tag {tag}".encode()).to_bytes(4)[:2]
    return _from_hue(hue / 256, 0.45 + 0.25 * light / 256)


@functools.lru_cache(maxsize=16)
def distinct_colors(tags: tuple[str, ...], chosen: tuple[Color, ...]) -> dict[str, Color]:
    """A replacement colour for each tag whose default looks like an earlier or a chosen one."""
    taken, alike = _lab([tag_color(None), *chosen]), []
    for tag in tags:
        default = _lab([tag_color(tag)])
        if np.linalg.norm(taken - default, axis=1).min() < _ALIKE:
            alike.append(tag)
        else:
            taken = np.vstack([taken, default])
    spare = [_from_hue(hue / 36, light) for hue in range(36) for light in (0.4, 0.6, 0.8)]
    spare_lab, replacements = _lab(spare), {}
    gaps = np.linalg.norm(spare_lab[:, None] - taken, axis=2).min(axis=1)
    for tag in alike[: len(spare)]:
        best = int(gaps.argmax())
        replacements[tag] = spare[best]
        gaps = np.minimum(gaps, np.linalg.norm(spare_lab - spare_lab[best], axis=1))
    return replacements


def _from_hue(hue: float, light: float) -> Color:
    red, green, blue = colorsys.hls_to_rgb(hue, light, 0.55)
    return (round(255 * red), round(255 * green), round(255 * blue))


def _lab(colors: list[Color]) -> Array:
    """Convert colours to approximate CIELAB, where distance measures how different they look."""
    x, y, z = np.cbrt(_TO_XYZ @ (np.array(colors).T / 255) ** 2.2)
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def check_color(owner: str, field: str, value: Any) -> Color:
    """Check a colour given as red, green and blue from 0 to 255, ``"#rrggbb"`` or a CSS name."""
    try:
        if isinstance(value, str):
            from PIL import ImageColor

            return check_color(owner, field, ImageColor.getrgb(value))
        red, green, blue = bytes(list(value)[:3])
    except (TypeError, ValueError):
        raise ValueError(
            f"{owner}: {field} must be three whole numbers from 0 to 255, '#rrggbb' or a name, "
            f"found {checks.show(value)}"
        ) from None
    return (red, green, blue)


def pack(color: Color) -> int:
    """A colour as 0xRRGGBB."""
    return color[0] << 16 | color[1] << 8 | color[2]


@functools.cache
def packed_tag_color(tag: str | None) -> int:
    """A tag's default colour as 0xRRGGBB."""
    return pack(tag_color(tag))


def unpack(color: int) -> Color:
    """The inverse of `pack`."""
    return (int(color) >> 16, int(color) >> 8 & 255, int(color) & 255)
