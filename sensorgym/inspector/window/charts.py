"""Draws an array as labelled bars and one-hot cells. The layout depends only on its spec."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pygame

from sensorgym._base.arrays import Array
from sensorgym.core.labels import Choices, Table, split_frames
from sensorgym.core.spec import continuous_flags, per_element, structure_of
from sensorgym.inspector.window.figure import Figure, series_color
from sensorgym.inspector.window.style import BACKGROUND, DIM, EMPTY, blit, text
from sensorgym.scene.colors import Color
from sensorgym.sensors import ObservationSpec
from sensorgym.viewer.canvas import ACCENT, NEGATIVE, TEXT

MAX_ELEMENTS = 30_000
_ROW, _LINE = 18, 13
_MAX_ROWS = 40
_MAX_HEIGHT = 400  # A stack shrinks to fit this, so that its newest frame stays in sight.
# The row height, cell width and bar width of a table, from largest to smallest.
_TABLE_SIZES = ((17, 22, 110), (17, 17, 38), (15, 11, 24), (8, 7, 14), (4, 4, 9), (2, 2, 5))


def _wrapped(label: str, width: int) -> list[str]:
    """A heading in up to three lines, broken at its underscores if it is too wide."""
    return [label] if text(label).get_width() <= width else label.rsplit("_", 2)


class BarChart(Figure):
    """Each element has a box: a bar if it is continuous, else a cell that lights up."""

    def __init__(self, spec: ObservationSpec, width: int, colors: Mapping[str, Color]) -> None:
        super().__init__(spec, width)
        self._boxes = np.zeros((spec.size, 4), np.int64)
        self._colors: list[Color] = [ACCENT] * spec.size
        self._vertical = False
        self._with_number: list[int] = []  # the elements whose value is written beside them
        self._captions: dict[int, pygame.Surface] = {}  # the text of each lit cell
        self._low, self._high = (b.ravel().astype(float) for b in (spec.low, spec.high))
        self._unbounded = np.maximum(-self._low, self._high) > 1e6
        continuous = per_element(spec, continuous_flags(spec))
        self._is_bar = continuous | (self._high > 1) | (self._low < 0)
        self._largest_seen = np.ones(len(spec.labels))  # It scales the unbounded labels.
        times, frame = split_frames(structure_of(spec))
        labels = list(frame)
        if len(spec.shape) > 1:
            self._lay_out_entities(colors)
        elif isinstance(frame, Table):
            self._largest_seen = np.ones(len(frame.columns))  # All rays share a column's scale.
            self._lay_out_table(times, frame.rows, frame.columns, colors)
        elif len(labels) > _MAX_ROWS or (len(times) > 1 and len(labels) > 24):
            self._lay_out_strips(times, labels)
        elif len(times) > 1:
            self._lay_out_table(times, labels, [""], colors)
        else:
            self._lay_out_list(labels, frame.choices())

    def draw(self, surface: pygame.Surface, left: int, top: int, values: Array) -> None:
        flat = np.nan_to_num(values.ravel().astype(float), posinf=0, neginf=0)
        boxes, clip = self._boxes + np.array([left, top, 0, 0]), surface.get_clip()
        visible = (boxes[:, 1] + boxes[:, 3] > clip.top) & (boxes[:, 1] < clip.bottom)
        start, stop = self._bar_extents(flat)
        axis = int(self._vertical)
        if self._vertical:
            start, stop = 1 - stop, 1 - start
        first, last = (np.rint(end * boxes[:, 2 + axis]).astype(int) for end in (start, stop))
        lit = np.flatnonzero(visible & (stop > start) & (self._is_bar | (flat != 0)))
        filled = boxes[lit]
        filled[:, axis] += np.minimum(first, boxes[:, 2 + axis] - 1)[lit]
        filled[:, 2 + axis] = np.maximum(last - first, 1)[lit]
        negative = (flat < 0).tolist()
        for i, box in zip(lit.tolist(), filled.tolist(), strict=True):
            surface.fill(NEGATIVE if negative[i] else self._colors[i], clip.clip(box))
            if caption := self._captions.get(i):
                blit(surface, caption, center=pygame.Rect(box).center)
        for i in self._with_number:
            if visible[i]:
                middle = boxes[i, 1] + boxes[i, 3] // 2
                blit(surface, text(f"{values.flat[i]:.3g}"), midright=(left + self.width, middle))

    def tooltip_at(self, x: int, y: int, values: Array) -> str | None:
        corners, sizes = self._boxes[:, :2], self._boxes[:, 2:]
        within = (corners <= (x, y)) & (corners + sizes >= (x, y))
        for i in np.flatnonzero(within.all(axis=1))[:1]:
            row, label = divmod(int(i), len(self.spec.labels))
            place = f"row {row}, " if len(self.spec.shape) > 1 else ""
            return f"{place}{self.spec.labels[label]} = {values.flat[i]:.6g}"
        return None

    def draw_background(self, background: pygame.Surface) -> None:
        for box in self._boxes.tolist():
            background.fill(EMPTY, box)
        super().draw_background(background)

    def _bar_extents(self, flat: Array) -> tuple[Array, Array]:
        """Where each bar starts and stops, as fractions of its box. Bars grow from zero."""
        largest = abs(flat).reshape(-1, len(self._largest_seen)).max(axis=0)
        self._largest_seen = np.maximum(self._largest_seen, largest)
        limit = np.tile(self._largest_seen, len(flat) // len(self._largest_seen))
        low = np.where(self._unbounded, np.maximum(self._low, -limit), self._low)
        high = np.where(self._unbounded, np.minimum(self._high, limit), self._high)
        span = np.where(high > low, high - low, 1)
        zero, value = np.clip(-low / span, 0, 1), np.clip((flat - low) / span, 0, 1)
        start, stop = np.minimum(zero, value), np.maximum(zero, value)
        return np.where(self._is_bar, start, 0), np.where(self._is_bar, stop, 1)

    def _label_width(self, labels: Sequence[str]) -> int:
        return min(max(text(label).get_width() for label in labels), self.width // 3) + 10

    def _lay_out_list(self, labels: list[str], choices: Iterable[Choices]) -> None:
        """A row for each number, and one for each one-hot."""
        one_hots = {group.start: group for group in choices if not self._is_bar[group.start]}
        if not one_hots and len(labels) > 1 and not self._is_bar.any():
            one_hots = {0: Choices("", tuple(labels))}
        inside = {i + j for i, group in one_hots.items() for j in range(1, len(group.options))}
        names = {i: it for i, it in enumerate(labels) if i not in inside}
        names |= {i: group.name for i, group in one_hots.items() if i in names}
        left = self._label_width(list(names.values())) if any(names.values()) else 0
        for i, name in names.items():
            label = text(name, DIM, max_width=max(left - 10, 8))
            self.add_label(label, midleft=(0, self.height + 8))
            if group := one_hots.get(i):
                self._lay_out_cells(range(i, i + len(group.options)), group.options, left)
                continue
            self._boxes[i] = (left, self.height + 2, self.width - left - 62, _ROW - 5)
            self._with_number.append(i)
            self.height += _ROW

    def _lay_out_cells(self, elements: range, words: Sequence[str], left: int) -> None:
        x, room = left, self.width - left
        for i, word in zip(elements, words, strict=True):
            caption = text(word, DIM, max_width=room - 16)
            width = caption.get_width() + 16
            if x + width > self.width:
                x, self.height = left, self.height + _ROW + 3
            self._boxes[i] = (x, self.height, width, _ROW)
            self._captions[i] = text(word, BACKGROUND, max_width=room - 16)
            self.add_label(caption, center=pygame.Rect(self._boxes[i].tolist()).center)
            x += width + 3
        self.height += _ROW + 4

    def _lay_out_table(
        self,
        times: list[str],
        rows: Sequence[str],
        columns: Sequence[str],
        colors: Mapping[str, Color],
    ) -> None:
        """A block of rows and columns for each frame, in reading order."""
        bars: Array = self._is_bar[: len(rows) * len(columns)].reshape(len(rows), -1).max(axis=0)
        plain = bars & ~(self._unbounded[: len(columns)] & (len(columns) > 1))
        palette = [
            ACCENT if plain[j] else series_color(c, j, colors) for j, c in enumerate(columns)
        ]
        self._colors = palette * (len(times) * len(rows))
        if len(columns) > 1:
            self.add_legend(columns, palette)
        header, max_height = (16, _MAX_HEIGHT) if len(times) > 1 else (0, 2 * _MAX_HEIGHT)
        for row_height, cell, bar in _TABLE_SIZES:
            left = self._label_width(rows) if row_height >= 15 else 0
            widths = np.where(bars, bar, cell)
            block = int(widths.sum()) + 8
            per_line = max((self.width - left + 8) // block, 1)
            lines = -(-len(times) // per_line)
            total_height = lines * (header + len(rows) * row_height + 4)
            if left + block - 8 <= self.width and total_height <= max_height:
                break
        if bars.any():  # The bars take up the room that is left.
            per_line = -(-len(times) // lines)
            spare = (self.width - left + 8) // per_line - block
            widths = widths + bars * max(spare // int(bars.sum()), 0)
            block = int(widths.sum()) + 8
        gap, starts = 2 if row_height > 8 else int(row_height > 2), np.cumsum(widths) - widths
        boxes = self._boxes.reshape(len(times), len(rows), len(columns), 4)
        for frame, time in enumerate(times):
            line, slot = divmod(frame, per_line)
            x, y = left + slot * block, self.height + line * (total_height // lines) + header
            boxes[frame, ..., 0], boxes[frame, ..., 2] = x + starts, widths - gap
            boxes[frame, ..., 1] = y + row_height * np.arange(len(rows))[:, None]
            boxes[frame, ..., 3] = row_height - gap
            if header and (text(time, size=11).get_width() < block or slot == 0):
                self.add_label(text(time, TEXT if time == "t" else DIM, 11), bottomleft=(x, y))
            for row, name in enumerate(rows if left and slot == 0 else ()):
                label = text(name, DIM, max_width=left - 10)
                self.add_label(label, midleft=(0, y + row * row_height + 7))
        self.height += total_height

    def _lay_out_entities(self, colors: Mapping[str, Color]) -> None:
        """A row for each entity, under the labels."""
        labels = self.spec.labels
        count, left = self.spec.size // len(labels), 26
        row_height = int(np.clip(_MAX_HEIGHT // count, 2, 17))
        width = max((self.width - left) // len(labels), 1)
        boxes = self._boxes.reshape(count, len(labels), 4)
        boxes[..., 0] = left + width * np.arange(len(labels))
        headings = [_wrapped(label, max(width - 3, 24)) for label in labels]
        top = _ROW + _LINE * (max(map(len, headings)) - 1)
        boxes[..., 1] = top + row_height * np.arange(count)[:, None]
        boxes[..., 2:] = max(width - 3, 1), row_height - (2 if row_height > 8 else 1)
        self._colors = count * [
            ACCENT if self._is_bar[j] else colors.get(label, ACCENT)
            for j, label in enumerate(labels)
        ]
        for j in range(0, len(labels), -(-24 // width)):
            for line, words in enumerate(headings[j]):
                place = (left + j * width, line * _LINE)
                self.add_label(text(words, DIM, max_width=max(width - 3, 24)), topleft=place)
        for row in range(0, count, -(-15 // row_height)):
            self.add_label(text(str(row), DIM), midleft=(0, top + row * row_height + 7))
        self.height = top + count * row_height

    def _lay_out_strips(self, times: list[str], labels: list[str]) -> None:
        """Upright bars side by side, with a strip for each frame."""
        self._vertical, left = True, 40 * (len(times) > 1)
        room = self.width - left
        lines = -(-len(labels) // (room // 2))
        per_line = -(-len(labels) // lines)
        row_height = int(np.clip(_MAX_HEIGHT // (lines * len(times)), 6, 64))
        line, column = np.divmod(np.arange(len(labels)), per_line)
        starts, stops = column * room // per_line, (column + 1) * room // per_line
        boxes = self._boxes.reshape(len(times), len(labels), 4)
        for frame, time in enumerate(times):
            boxes[frame, :, 0], boxes[frame, :, 1] = left + starts, self.height + line * row_height
            boxes[frame, :, 2] = stops - starts - (room > 3 * per_line)
            boxes[frame, :, 3] = row_height - 2
            if (len(times) - 1 - frame) % -(-14 // (row_height * lines)) == 0:
                self.add_label(text(time, DIM, 11), midleft=(0, self.height + row_height // 2))
            self.height += lines * row_height
        first, last = (text(labels[i], DIM, max_width=room // 3) for i in (0, -1))
        self.add_label(first, topleft=(left, self.height))
        self.add_label(last, topright=(self.width, self.height))
        if lines == 1:
            middle = text(labels[len(labels) // 2], DIM, max_width=room // 4)
            self.add_label(middle, midtop=(left + room // 2, self.height))
        self.height += _ROW
