"""Suites that see the same picture keep one bitmap of it."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pygame
import pytest

from sensorgym import NoMatchWarning
from sensorgym.scene import Pixels, PygameScene
from sensorgym.scene.adapters.pygame import pictures
from sensorgym.sensors import LidarSensor, SensorSuite

WALL = Pixels("env.track", "white")


def track_with_wall(x, size=(97, 2), flags=0, depth=32):
    track = pygame.Surface(size, flags, depth)
    track.fill("white", (x, 0, 1, 2))
    return track


def car_on(track, wall=WALL):
    scene = PygameScene((0, 0.5), {"wall": wall})
    return SensorSuite(LidarSensor(1, 100), env=SimpleNamespace(track=track), scene=scene)


def ahead(reading):
    return round(100 * reading.item())


def cells_of(suite):
    return suite._suite.worlds.first.stores[0].t.cells


@pytest.mark.parametrize("wall", [WALL, [WALL, Pixels("env.track", "white", origin=(5, 0))]])
def test_equal_pictures_are_kept_once_and_freed_with_the_last_suite(wall):
    track = track_with_wall(51)
    cars = [car_on(it, wall) for it in (track, track, track.copy())]
    assert [ahead(car.reset()) for car in cars] == [51] * 3
    assert len({id(cells_of(car)) for car in cars}) == 1
    cells, picture = weakref.ref(cells_of(cars[0])), weakref.ref(track)
    del cars[:2], track
    gc.collect()
    assert picture() is None
    assert cells() is not None
    del cars[0]
    gc.collect()
    assert cells() is None
    assert not any(contents[0] == (97, 2) for contents in pictures._originals)


def test_each_suite_sees_a_static_picture_as_it_was_at_its_own_reset():
    track, wall = track_with_wall(50), Pixels("env.track", "white", static=True)
    early, late = car_on(track, wall), car_on(track, wall)
    early.reset(), late.reset()
    track.fill("white", (30, 0, 1, 2))
    assert ahead(car_on(track).reset()) == 30
    assert (ahead(early.step()), ahead(early.reset()), ahead(late.step())) == (50, 30, 50)
    assert ahead(late.reset()) == 30
    assert cells_of(early) is cells_of(late)


def test_the_same_bytes_may_be_another_picture():
    track, keyed, repainted = (track_with_wall(50, depth=8) for _ in range(3))
    keyed.set_colorkey("white")
    repainted.set_palette_at(0, (255, 255, 255))
    opaque = pygame.image.frombuffer(bytes([255, 255, 255, 0]) * 4, (4, 1), "RGBX")
    clear = pygame.image.frombuffer(bytes([255, 255, 255, 0]) * 4, (4, 1), "RGBA")
    wide, tall = (pygame.Surface(size, 0, 32) for size in ((8, 2), (4, 4)))
    wide.set_at((6, 0), "white"), tall.set_at((2, 1), "white")
    cars = [car_on(it) for it in (track, keyed, repainted, opaque, clear, wide, tall)]
    cars += [car_on(track, Pixels("env.track", "white", origin=(7, 0)))]
    cars += [car_on(track, Pixels("env.track", "white", tolerance=255))]
    cars += [car_on(track, Pixels("env.track", "black"))]
    with pytest.warns(NoMatchWarning):
        assert [ahead(car.reset()) for car in cars] == [50, 100, 0, 0, 100, 6, 100, 57, 0, 0]


def test_every_suite_warns_of_a_color_that_is_not_there():
    cars = [car_on(track_with_wall(50), Pixels("env.track", "red")) for _ in range(2)]
    for car in cars:
        with pytest.warns(NoMatchWarning, match="matches no pixel"):
            car.reset()


class Track(pygame.Surface):
    """A Surface that can be pickled."""

    def __init__(self, wall):
        super().__init__((97, 2), 0, 32)
        self.wall = wall
        self.fill("white", (wall, 0, 1, 2))

    def __reduce__(self):
        return Track, (self.wall,)

    def __deepcopy__(self, memo):
        return Track(self.wall)


def test_a_copy_shares_the_bitmap_until_its_own_picture_differs(clone):
    game = SimpleNamespace(track=Track(50))
    car = SensorSuite(LidarSensor(1, 100), env=game, scene=PygameScene((0, 0.5), {"wall": WALL}))
    car.reset()
    other_game, other = clone((game, car))
    assert ahead(other.step()) == 50
    assert cells_of(other) is cells_of(car)
    other_game.track.fill("white", (20, 0, 1, 2))
    assert (ahead(other.reset()), ahead(car.reset())) == (20, 50)


def test_threads_keep_one_bitmap():
    track = track_with_wall(50, (900, 600))
    cars = [car_on(track) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda car: ahead(car.reset()), cars)) == {50}
    assert len({id(cells_of(car)) for car in cars}) == 1


def test_drawing_during_a_conversion_misleads_no_other_suite(monkeypatch):
    track, convert = track_with_wall(52), pictures._convert
    first = car_on(track)
    with monkeypatch.context() as patch:
        patch.setattr(
            pictures, "_convert", lambda *args: track.set_at((9, 0), "white") or convert(*args)
        )
        assert ahead(first.reset()) == 9
    assert ahead(car_on(track_with_wall(52)).reset()) == 52
