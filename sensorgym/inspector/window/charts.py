"""Lays out an array as labelled bars and one-hot cells, from its spec alone."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pygame

from sensorgym._base.arrays import Array
from sensorgym.core.labels import Choices, Table, split_frames
from sensorgym.core.spec import continuous_flags, per_element, structure_of
from sensorgym.inspector.window.figure import Figure, series_color
from sensorgym.inspector.window.style import BACK, DIM, WELL, put, text
from sensorgym.scene.colors import Color
from sensorgym.sensors import ObservationSpec
from sensorgym.viewer.canvas import ACCENT, NEGATIVE, TEXT

MOST_ELEMENTS = 30_000
_ROW, _LINE = 18, 13
_MOST_ROWS = 40
_HEIGHT = 400  # A stack shrinks to fit this, so that its newest frame stays in sight.
# The row height, cell width and bar width of a table, from roomy to tiny.
_SIZES = ((17, 22, 110), (17, 17, 38), (15, 11, 24), (8, 7, 14), (4, 4, 9), (2, 2, 5))


def _wrapped(label: str, width: int) -> list[str]:
    """A heading in up to three lines, broken at its underscores if it is too wide."""
    return [label] if text(label).get_width() <= width else label.rsplit("_", 2)


class Chart(Figure):
    """Each element has a box: a bar if it is continuous, else a cell that lights up."""

    def __init__(self, spec: ObservationSpec, width: int, colors: Mapping[str, Color]) -> None:
        super().__init__(spec, width)
        self._boxes = np.zeros((spec.size, 4), np.int64)
        self._colors: list[Color] = [ACCENT] * spec.size
        self._upright = False
        self._numbered: list[int] = []  # the elements whose value is written beside them
        self._captions: dict[int, pygame.Surface] = {}  # for a cell, when it is lit
        self._low, self._high = (b.ravel().astype(float) for b in (spec.low, spec.high))
        self._open = np.maximum(-self._low, self._high) > 1e6
        self._is_bar = (
            per_element(spec, continuous_flags(spec)) | (self._high > 1) | (self._low < 0)
        )
        self._reach = np.ones(len(spec.labels))  # the scale of each label that has no bounds
        times, frame = split_frames(structure_of(spec))
        labels = list(frame)
        if len(spec.shape) > 1:
            self._lay_entities(colors)
        elif isinstance(frame, Table):
            self._reach = np.ones(len(frame.columns))  # A feature has one scale for all rays.
            self._lay_table(times, frame.rows, frame.columns, colors)
        elif len(labels) > _MOST_ROWS or (len(times) > 1 and len(labels) > 24):
            self._lay_strips(times, labels)
        elif len(times) > 1:
            self._lay_table(times, labels, [""], colors)
        else:
            self._lay_list(labels, frame.choices())

    def draw(self, surface: pygame.Surface, left: int, top: int, values: Array) -> None:
        flat = np.nan_to_num(values.ravel().astype(float), posinf=0, neginf=0)
        boxes, clip = self._boxes + np.array([left, top, 0, 0]), surface.get_clip()
        seen = (boxes[:, 1] + boxes[:, 3] > clip.top) & (boxes[:, 1] < clip.bottom)
        start, stop = self._spans(flat)
        axis = int(self._upright)
        if self._upright:
            start, stop = 1 - stop, 1 - start
        first, last = (np.rint(end * boxes[:, 2 + axis]).astype(int) for end in (start, stop))
        lit = np.flatnonzero(seen & (stop > start) & (self._is_bar | (flat != 0)))
        filled = boxes[lit]
        filled[:, axis] += np.minimum(first, boxes[:, 2 + axis] - 1)[lit]
        filled[:, 2 + axis] = np.maximum(last - first, 1)[lit]
        negative = (flat < 0).tolist()
        for i, box in zip(lit.tolist(), filled.tolist(), strict=True):
            surface.fill(NEGATIVE if negative[i] else self._colors[i], clip.clip(box))
            if caption := self._captions.get(i):
                put(surface, caption, center=pygame.Rect(box).center)
        for i in self._numbered:
            if seen[i]:
                middle = boxes[i, 1] + boxes[i, 3] // 2
                put(surface, text(f"{values.flat[i]:.3g}"), midright=(left + self.width, middle))

    def explain(self, x: int, y: int, values: Array) -> str | None:
        within = (self._boxes[:, :2] <= (x, y)) & (
            self._boxes[:, :2] + self._boxes[:, 2:] >= (x, y)
        )
        for i in np.flatnonzero(within.all(axis=1))[:1]:
            row, label = divmod(int(i), len(self.spec.labels))
            place = f"row {row}, " if len(self.spec.shape) > 1 else ""
            return f"{place}{self.spec.labels[label]} = {values.flat[i]:.6g}"
        return None

    def paint_ground(self, ground: pygame.Surface) -> None:
        for box in self._boxes.tolist():
            ground.fill(WELL, box)
        super().paint_ground(ground)

    def _spans(self, flat: Array) -> tuple[Array, Array]:
        """Where each bar starts and stops, as shares of its box. Bars grow from zero."""
        largest = abs(flat).reshape(-1, len(self._reach)).max(axis=0)
        self._reach = np.maximum(self._reach, largest)
        reach = np.tile(self._reach, len(flat) // len(self._reach))
        low = np.where(self._open, np.maximum(self._low, -reach), self._low)
        high = np.where(self._open, np.minimum(self._high, reach), self._high)
        span = np.where(high > low, high - low, 1)
        zero, value = np.clip(-low / span, 0, 1), np.clip((flat - low) / span, 0, 1)
        return (
            np.where(self._is_bar, np.minimum(zero, value), 0),
            np.where(self._is_bar, np.maximum(zero, value), 1),
        )

    def _label_width(self, labels: Sequence[str]) -> int:
        return min(max(text(label).get_width() for label in labels), self.width // 3) + 10

    def _lay_list(self, labels: list[str], choices: Iterable[Choices]) -> None:
        """A row for each number, and one for each one-hot."""
        runs = {run.start: run for run in choices if not self._is_bar[run.start]}
        if not runs and len(labels) > 1 and not self._is_bar.any():
            runs = {0: Choices("", tuple(labels))}
        inside = {i + j for i, run in runs.items() for j in range(1, len(run.options))}
        names = {
            i: runs[i].name if i in runs else it for i, it in enumerate(labels) if i not in inside
        }
        left = self._label_width(list(names.values())) if any(names.values()) else 0
        for i, name in names.items():
            self.write(text(name, DIM, most=max(left - 10, 8)), midleft=(0, self.height + 8))
            if run := runs.get(i):
                self._lay_cells(range(i, i + len(run.options)), run.options, left)
                continue
            self._boxes[i] = (left, self.height + 2, self.width - left - 62, _ROW - 5)
            self._numbered.append(i)
            self.height += _ROW

    def _lay_cells(self, members: range, words: Sequence[str], left: int) -> None:
        x, room = left, self.width - left
        for i, word in zip(members, words, strict=True):
            caption = text(word, DIM, most=room - 16)
            width = caption.get_width() + 16
            if x + width > self.width:
                x, self.height = left, self.height + _ROW + 3
            self._boxes[i] = (x, self.height, width, _ROW)
            self._captions[i] = text(word, BACK, most=room - 16)
            self.write(caption, center=pygame.Rect(self._boxes[i].tolist()).center)
            x += width + 3
        self.height += _ROW + 4

    def _lay_table(
        self,
        times: list[str],
        rows: Sequence[str],
        columns: Sequence[str],
        colors: Mapping[str, Color],
    ) -> None:
        """A block of rows and columns for each frame, in reading order."""
        bars: Array = self._is_bar[: len(rows) * len(columns)].reshape(len(rows), -1).max(axis=0)
        plain = bars & ~(self._open[: len(columns)] & (len(columns) > 1))
        tints = [ACCENT if plain[j] else series_color(c, j, colors) for j, c in enumerate(columns)]
        self._colors = tints * (len(times) * len(rows))
        if len(columns) > 1:
            self.write_legend(columns, tints)
        head = 16 * (len(times) > 1)
        for pitch, cell, bar in _SIZES:
            left = self._label_width(rows) if pitch >= 15 else 0
            widths = np.where(bars, bar, cell)
            block = int(widths.sum()) + 8
            across = max((self.width - left + 8) // block, 1)
            lines = -(-len(times) // across)
            tall = lines * (head + len(rows) * pitch + 4)
            if left + block - 8 <= self.width and tall <= (_HEIGHT if head else 2 * _HEIGHT):
                break
        if bars.any():  # The bars take up the room that is left.
            across = -(-len(times) // lines)
            spare = (self.width - left + 8) // across - block
            widths = widths + bars * max(spare // int(bars.sum()), 0)
            block = int(widths.sum()) + 8
        gap, starts = 2 if pitch > 8 else int(pitch > 2), np.cumsum(widths) - widths
        boxes = self._boxes.reshape(len(times), len(rows), len(columns), 4)
        for frame, time in enumerate(times):
            line, place = divmod(frame, across)
            x, y = left + place * block, self.height + line * (tall // lines) + head
            boxes[frame, ..., 0], boxes[frame, ..., 2] = x + starts, widths - gap
            boxes[frame, ..., 1] = y + pitch * np.arange(len(rows))[:, None]
            boxes[frame, ..., 3] = pitch - gap
            if head and (text(time, size=11).get_width() < block or place == 0):
                self.write(text(time, TEXT if time == "t" else DIM, 11), bottomleft=(x, y))
            for row, name in enumerate(rows if left and place == 0 else ()):
                self.write(text(name, DIM, most=left - 10), midleft=(0, y + row * pitch + 7))
        self.height += tall

    def _lay_entities(self, colors: Mapping[str, Color]) -> None:
        """A row for each entity, under the labels."""
        labels = self.spec.labels
        count, left = self.spec.size // len(labels), 26
        pitch = int(np.clip(_HEIGHT // count, 2, 17))
        width = max((self.width - left) // len(labels), 1)
        boxes = self._boxes.reshape(count, len(labels), 4)
        boxes[..., 0] = left + width * np.arange(len(labels))
        heads = [_wrapped(label, max(width - 3, 24)) for label in labels]
        top = _ROW + _LINE * (max(map(len, heads)) - 1)
        boxes[..., 1] = top + pitch * np.arange(count)[:, None]
        boxes[..., 2:] = max(width - 3, 1), pitch - (2 if pitch > 8 else 1)
        self._colors = count * [
            ACCENT if self._is_bar[j] else colors.get(label, ACCENT)
            for j, label in enumerate(labels)
        ]
        for j in range(0, len(labels), -(-24 // width)):
            for line, words in enumerate(heads[j]):
                place = (left + j * width, line * _LINE)
                self.write(text(words, DIM, most=max(width - 3, 24)), topleft=place)
        for row in range(0, count, -(-15 // pitch)):
            self.write(text(str(row), DIM), midleft=(0, top + row * pitch + 7))
        self.height = top + count * pitch

    def _lay_strips(self, times: list[str], labels: list[str]) -> None:
        """Upright bars side by side, with a strip for each frame."""
        self._upright, left = True, 40 * (len(times) > 1)
        room = self.width - left
        lines = -(-len(labels) // (room // 2))
        across = -(-len(labels) // lines)
        pitch = int(np.clip(_HEIGHT // (lines * len(times)), 6, 64))
        line, place = np.divmod(np.arange(len(labels)), across)
        starts, stops = place * room // across, (place + 1) * room // across
        boxes = self._boxes.reshape(len(times), len(labels), 4)
        for frame, time in enumerate(times):
            boxes[frame, :, 0], boxes[frame, :, 1] = left + starts, self.height + line * pitch
            boxes[frame, :, 2], boxes[frame, :, 3] = stops - starts - (room > 3 * across), pitch - 2
            if (len(times) - 1 - frame) % -(-14 // (pitch * lines)) == 0:
                self.write(text(time, DIM, 11), midleft=(0, self.height + pitch // 2))
            self.height += lines * pitch
        self.write(text(labels[0], DIM, most=room // 3), topleft=(left, self.height))
        self.write(text(labels[-1], DIM, most=room // 3), topright=(self.width, self.height))
        if lines == 1:
            middle = text(labels[len(labels) // 2], DIM, most=room // 4)
            self.write(middle, midtop=(left + room // 2, self.height))
        self.height += _ROW
