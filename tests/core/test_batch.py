"""What the built-in sensors use, as a user's own sensors use it."""

from dataclasses import dataclass, replace

import array_api_strict
import gymnasium as gym
import numpy as np
import pytest

from examples.low_pass import LowPass
from sensorgym import sensors as s
from sensorgym.scene import queries as q
from sensorgym.wrappers import SensorObservation, vector
from tests import catalog
from tests.support import Counter, numbers, play, scene_with_observer, sense

FOOD, Spec = "sensorgym/FoodCollector-v0", s.ObservationSpec


def sensor_of(prepare, write=lambda batch, out: None, **attributes):
    methods = {"prepare_batch": staticmethod(prepare), "write_batch": staticmethod(write)}
    return type("Own", (s.BatchSensor,), methods | attributes)()


def modifier_of(transform, **attributes):
    return type("Own", (s.Modifier,), {"transform": staticmethod(transform), **attributes})


def test_a_spec_from_the_space_of_a_source():
    def prepare(batch):
        batch.prepared.high = batch.source("obs").space.high
        return Spec(batch.prepared.high.shape)

    def write(batch, out):
        out[...] = batch.prepared.high - batch.read("obs")

    env = SensorObservation(numbers((1, 2), (3, 5), high=10), sensor_of(prepare, write))
    assert play(env, 1) == [[9, 8], [7, 5]]


def test_a_sensor_that_includes_two_others():
    def prepare(batch):
        batch.include(s.VectorSensor())
        return batch.include(s.VectorSensor().delay(2))

    def write(batch, out):
        out[...] = batch.readings(0) * batch.readings(1)

    env = SensorObservation(Counter(), sensor_of(prepare, write))
    assert play(env, 4) == [[1], [2], [3], [8], [15]]


@pytest.mark.parametrize(("skippable", "calls"), [(True, 3), (False, 7)])
def test_every_skips_the_steps_of_a_sensor_that_allows_it(skippable, calls):
    seen = []

    def write(batch, out):
        seen.append(len(batch))
        out[...] = batch.read("obs")

    own = sensor_of(lambda batch: Spec(1), write, skippable=skippable)
    assert np.ravel(play(SensorObservation(Counter(), own.every(3)), 6)).tolist() == [
        1,
        1,
        1,
        4,
        4,
        4,
        7,
    ]
    assert len(seen) == calls


def test_an_unchecked_sensor_gets_its_last_reading_in_its_own_dtype():
    def write(batch, out):
        out += 2**60 + 1

    own = sensor_of(lambda batch: Spec(1, np.int64), write, unchecked=True)
    assert play(SensorObservation(Counter(), own), 1) == [[2**60 + 1], [2**61 + 2]]


@dataclass(frozen=True)
class Centered(s.Modifier):
    uses_moments = True

    def transform_spec(self, inner):
        return inner.replace(low=None, high=None)

    def transform(self, batch, values, out):
        batch.moments()  # A second call adds nothing.
        out[...] = values - batch.xp.astype(batch.moments()[0], values.dtype)


def test_the_moments_of_a_modifier_are_the_wrappers_statistics(tmp_path):
    env = SensorObservation(Counter(), Centered(s.VectorSensor()), learn_statistics=True)
    assert play(env, 3) == [[0], [0.5], [1], [1.5]]
    assert env.statistics["state"].count == 4
    env.statistics.save(tmp_path / "own.json")
    again = SensorObservation(
        Counter(), Centered(s.VectorSensor()), statistics=tmp_path / "own.json"
    )
    assert play(again, 1) == [[-1.5], [-0.5]]
    s.check_sensor(Centered(s.VectorSensor()), Counter(), xp=array_api_strict)


def test_the_example_filter_starts_anew_with_each_entity_and_keeps_absent_ones_zero():
    suite = s.SensorSuite(LowPass(s.BufferSensor("obs", 1, 1)))
    found = [suite.reset([[4]]), *map(suite.step, ([[8]], [], [], [[2]]))]
    assert np.concatenate(found).tolist() == [[1, 4], [1, 6], [0, 0], [0, 0], [1, 2]]


def test_a_query_of_the_world_with_lists_and_long_directions():
    def prepare(batch):
        batch.prepared.world = batch.world(["wall"])
        return Spec(2)

    def write(batch, out):
        hits, rays = q.QueryResults.empty(1, 1), q.RayPattern.of((1, 0), [[7, 0]], 10)
        batch.prepared.world.cast_rays(rays, q.TagFilter(["other", "wall"], []), hits)
        out[0] = hits.distance[0, 0], hits.slot[0, 0]

    scene, _ = scene_with_observer()
    scene.add_segment((5, -1), (5, 1), tag="wall")
    assert sense(scene, sensor_of(prepare, write)) == pytest.approx([0.4, 1])


def empty(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


RAYS, TAGS, ROWS = q.RayPattern.of((0, 0), np.eye(2), 5.0), q.TagFilter(["food", "wall"]), 3
CELLS, LENS = q.CellPattern(q.Mount(), 1.0), q.Lens(q.Mount(), (4, 2), 2.0, 9.0, 0.5, 1.0)
FEATURES = q.FeatureColumns({"heading": 0}, 2, q.Mount(), False, True)
hits_of = q.QueryResults.empty


@pytest.mark.parametrize(
    "query",
    [
        lambda world: world.cast_rays(RAYS, TAGS, hits_of(1, 2)),
        lambda world: world.cast_rays(RAYS, TAGS, hits_of(ROWS, 1)),
        lambda world: world.cast_rays(RAYS, TAGS, hits_of(ROWS, 2, fields=["slot"])),
        lambda world: world.nearest(5.0, True, TAGS, hits_of(ROWS, 2), empty(ROWS, 1, 2)),
        lambda world: world.nearest(5.0, True, TAGS, hits_of(1, 2), empty(ROWS, 2, 2)),
        lambda world: world.find_in_cells(CELLS, TAGS, hits_of(ROWS, 2, 2), empty(ROWS, 2, 2, 1)),
        lambda world: world.find_in_cells(CELLS, TAGS, hits_of(1, 2, 2), empty(ROWS, 2, 2, 2)),
        lambda world: world.mark_unseen(CELLS, TAGS, hits_of(ROWS, 2, 2), empty(1, 2, 2, 3)),
        lambda world: world.draw_from_above(q.Mount(), 1.0, TAGS, empty(ROWS, 2, 2, 1)),
        lambda world: world.look(LENS, TAGS, hits_of(ROWS, 4), empty(0, 2, 4, 3)),
        lambda world: world.look(LENS, TAGS, hits_of(0, 8), empty(1, 2, 4, 3)),
        lambda world: world.write_features(
            FEATURES, empty(ROWS, 2, dtype=np.int32), empty(ROWS, 2)
        ),
        lambda world: world.body_states(True, empty(1, 1, 7)),
    ],
)
def test_a_query_refuses_arrays_that_are_too_small(query):
    def prepare(batch):
        batch.prepared.world = batch.world()
        return Spec(1)

    own = sensor_of(prepare, lambda batch, out: query(batch.prepared.world))
    with pytest.raises(ValueError, match=r"the query needs arrays of shape \(3,"):
        vector.SensorObservation(gym.make_vec(FOOD, ROWS), own).reset()


@pytest.mark.parametrize(
    ("prepare", "write", "message"),
    [
        (lambda batch: batch.include([s.VectorSensor()]), None, "include.* takes one sensor"),
        (lambda batch: batch.world("food"), None, "tags must be a list of tags"),
        (lambda batch: None, None, r"prepare_batch\(\) must give an ObservationSpec"),
        (None, lambda batch, out: batch.include(s.VectorSensor()), "belongs in prepare_batch"),
        (None, lambda batch, out: batch.present, "included 0 sensors"),
        (None, lambda batch, out: batch.moments(), "for a Modifier that sets uses_moments"),
    ],
)
def test_a_mistake_is_named(prepare, write, message):
    with pytest.raises((TypeError, ValueError), match=f"Own 'own'.*{message}"):
        SensorObservation(gym.make(FOOD), sensor_of(prepare or (lambda _: Spec(1)), write)).reset()


def test_an_annotation_does_not_make_a_setting_of_skippable():
    with pytest.raises(TypeError, match="Write skippable = True without an annotation"):

        class Own(s.Modifier):
            skippable: bool = True


def adds_a_tenth(batch, values, out):
    out[...] = np.minimum(values + 0.1, 1)


def keeps_the_greatest(batch, values, out):
    greatest = batch.state("greatest", values.shape[1:])
    out[...] = greatest[...] = np.maximum(greatest, values)


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        (modifier_of(adds_a_tenth)(s.NearestSensor(["food"], 9, 5)), "keep absent entities zero"),
        (modifier_of(keeps_the_greatest, skippable=True)(s.LidarSensor(9, 20)), "not be skippable"),
    ],
)
def test_the_check_fails_a_modifier_that_breaks_a_rule(sensor, message, monkeypatch):
    monkeypatch.setitem(globals(), "Own", type(sensor))  # so that it can be pickled
    monkeypatch.setattr(type(sensor), "__module__", __name__)
    with pytest.raises(AssertionError, match=message):
        s.check_sensor(sensor, gym.make(FOOD))


@pytest.mark.parametrize("option", [{"offset": (3, 3)}, {"direction_degrees": 90}])
@pytest.mark.parametrize(
    "sensor", [it for it in catalog.SENSORS if hasattr(it, "offset")], ids=repr
)
def test_every_sensor_that_takes_a_mount_applies_it(sensor, option):
    both = [replace(sensor, name="plain"), replace(sensor, name="moved", **option)]
    obs = vector.SensorObservation(gym.make_vec(FOOD, 8), both).reset(seed=0)[0]
    assert (obs["plain"] != obs["moved"]).any()
