import pickle

import numpy as np
import pygame
import pytest
from gymnasium import spaces

from sensorgym import sensors as s
from sensorgym.core.labels import Table, split_frames
from sensorgym.core.spec import structure_of
from sensorgym.sensors import ObservationSpec
from tests.support import scene_with_observer

pytest.importorskip("pygame_gui")
from sensorgym.inspector.window.panels import Panel
from sensorgym.viewer.canvas import ACCENT, NEGATIVE


def drawn(spec, values, colors=None):
    figure = Panel("it", spec, 424, colors or {}).figure
    surface = pygame.Surface((figure.width, figure.height))
    figure.draw(surface, 0, 0, np.asarray(values, spec.dtype).reshape(spec.shape))
    return figure, pygame.surfarray.array3d(surface)


def columns(pixels, color):
    return np.flatnonzero((pixels == color).all(axis=2).any(axis=1))


def test_a_spec_keeps_its_frames_and_rays():
    rays = s.RayPerceptionSensor(["a.b"], 5, rays_per_direction=1, max_degrees=22.5)
    spec = s.SensorSuite(rays.stack(2, stride=3), scene=scene_with_observer()[0]).specs["rays"]
    times, frame = split_frames(structure_of(pickle.loads(pickle.dumps(spec.replace(high=2)))))
    assert times == ["t-3", "t"]
    assert frame == Table(("ahead", "right22.5", "left22.5"), ("a.b", "missed", "fraction"))
    lookalike = spec.replace(labels=spec.labels)
    assert lookalike == spec
    assert split_frames(structure_of(lookalike))[0] == [""]


def test_a_bar_grows_from_zero_by_its_value():
    spec = ObservationSpec.vector(1, low=-2, high=2)
    full, half = (columns(drawn(spec, [value])[1], ACCENT) for value in (2, 1))
    negative = columns(drawn(spec, [-2])[1], NEGATIVE)
    assert half[0] == full[0] == negative[-1] + 1
    assert len(half) == pytest.approx(len(full) / 2, abs=1)


def test_a_stack_of_images_is_its_frames_in_time_order():
    suite = s.SensorSuite(s.ImageSensor("obs").stack(2), spaces.Box(0, 255, (4, 4, 3), np.uint8))
    suite.reset(np.full((4, 4, 3), (200, 0, 0), np.uint8))
    values = suite.step(np.full((4, 4, 3), (0, 200, 0), np.uint8))
    figure, pixels = drawn(suite.specs["image"], values)
    older, newer = columns(pixels, (200, 0, 0)), columns(pixels, (0, 200, 0))
    assert older[-1] < newer[0]
    assert (
        figure.tooltip_at(newer[0], 20, values) == "[0, 0]  red[t] = 0, green[t] = 200, blue[t] = 0"
    )


def test_a_cell_has_its_tags_colour_and_tells_its_label():
    spec = ObservationSpec.vector(
        4, low=0, high=1, labels=Table(("a", "b"), ("food", "wall")), continuous=False
    )
    values = np.float32([0, 0, 1, 0])
    figure, pixels = drawn(spec, values, {"food": (1, 2, 3)})
    lit = np.argwhere((pixels == (1, 2, 3)).all(axis=2))
    assert {figure.tooltip_at(*point, values) for point in lit[[0, -1]]} == {"b.food = 1"}


@pytest.mark.parametrize(
    "spec",
    [
        ObservationSpec.vector(500),
        ObservationSpec.vector(40_000),
        ObservationSpec.vector(2, labels=["\0", "long" * 500]),
        ObservationSpec.variable_length(300, 40),
        ObservationSpec((3, 4, 5, 6)),
        ObservationSpec((2, 300), np.int64),
        ObservationSpec((3,), bool, continuous=False),
        ObservationSpec.visual(1, 900, 1),
        ObservationSpec.visual(5, 5, 301),
        ObservationSpec((2, 9, 9), np.uint8, dimension_properties=(1, 2, 2)),
    ],
    ids=lambda spec: str(spec.shape),
)
def test_any_spec_shows_a_change(spec):
    values = np.arange(spec.size) % 2 * (255 if spec.dtype == np.uint8 else 1)
    assert (drawn(spec, values)[1] != drawn(spec, 0 * values)[1]).any()


def test_a_board_is_drawn_as_a_board_for_each_plane():
    spec = s.SensorSuite(s.RawSensor(name="b"), spaces.Box(0, 1, (6, 7, 2), np.int8)).specs["b"]
    for plane in (0, 1):
        board = np.zeros(spec.shape)
        board[5, 3, plane] = 1
        figure, pixels = drawn(spec, board)
        x, y = np.argwhere((pixels == 255).all(axis=2)).mean(axis=0).astype(int)
        assert x // (figure.width // 2) == plane
        assert figure.tooltip_at(x, y, board) == f"[5, 3]  {spec.labels[plane]} = 1"


def test_a_cell_with_several_tags_shows_each():
    colors = {"target": (0, 200, 0), "box": (200, 0, 0)}
    spec = ObservationSpec.visual(1, 1, 2, labels=list(colors), continuous=False)
    both, one = (drawn(spec, flags, colors)[1] for flags in ([1, 1], [1, 0]))
    assert len(columns(both, colors["target"])) > len(columns(both, colors["box"])) > 20
    assert not len(columns(one, colors["box"]))
