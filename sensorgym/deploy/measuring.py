"""`Measurer`: takes the measurements that the caller of an `Agent` leaves out."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.descriptions import from_record
from sensorgym._base.layers import find_layer
from sensorgym._jit import sparing_numba
from sensorgym.core.sensor import Sensor, chains_of, check_sensors, name_of
from sensorgym.core.sensor_api import SensorAPI
from sensorgym.core.sensor_file import parse
from sensorgym.core.stage import Stage
from sensorgym.core.suite import SensorSource, Suite, resolve
from sensorgym.core.world_access import SceneSource
from sensorgym.deploy.agent_file import MASK, Manifest
from sensorgym.deploy.naming import full_name
from sensorgym.deploy.readings import OWNER, form_of
from sensorgym.scene import Scene
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.sources.paths import Step
from sensorgym.sources.roster import Roster
from sensorgym.sources.step_inputs import SharedValues, StepInputs


class Measurer:
    """Runs the measuring sensors of some inputs, in a suite without modifiers.

    Which inputs those are is known only from the readings of a call. So a suite is made when it is
    first needed, and a sensor of the file is not even parsed before that.
    """

    def __init__(
        self, manifest: Manifest, env: Any, scene: SceneSource, sensors: SensorSource, agent: Any
    ) -> None:
        self._manifest, self._env, self._agent = manifest, env, agent
        given, scene = resolve(sensors, scene)
        self._scene = _checked_scene(scene, manifest.tags)
        self._sensors = {} if given is None else _by_input(given, manifest)
        self._suites: dict[tuple[str, ...], Suite] = {}  # by the names of their inputs
        self._running: list[tuple[str, ...]] = []  # those that have measured in this episode
        for name in self._sensors:  # A spec that differs raises now, if the sensor can tell it.
            try:
                suite = self._bind((name,))
            except ValueError:  # Its readings may be given.
                continue
            self._check_specs((name,), suite)

    @contextlib.contextmanager
    def measuring(
        self, names: Sequence[str], step: Step, began: bool
    ) -> Iterator[dict[str, Array]]:
        """A row for each of these inputs. If the block raises, the sensors forget this step."""
        running = [] if began else self._running
        joining = tuple(name for name in names if not any(name in group for group in running))
        running = [joining, *running] if joining else running
        stages: dict[str, Stage] = {}
        with contextlib.ExitStack() as stack:
            for group in running:
                stack.enter_context(self._suite(group).restoring(0, only_on_error=True))
                if group is joining:
                    self._update(group, step, began=True)
                if not began:
                    self._update(group, step, began=False)
                stages.update(zip(group, self._suites[group].outputs.values(), strict=True))
            yield {name: stages[name].out.copy() for name in names}
        self._running = running

    def _update(self, names: tuple[str, ...], step: Step, began: bool) -> None:
        suite = self._suite(names)
        if suite.inputs.shared:
            suite.inputs.shared.clear()
        if began:
            suite.inputs.begin(step.obs, step.info, None)
        else:
            suite.inputs.advance(step.obs, step.action, step.reward, step.info)
        has_world = bool(suite.worlds.made)
        with self._naming(names), contextlib.nullcontext() if has_world else sparing_numba():
            suite.update()
        for name, stage in zip(names, suite.outputs.values(), strict=True):
            if "obs" in stage.roots:
                self._check_obs(name, step.obs)

    def _check_obs(self, name: str, obs: Any) -> None:
        if obs is None:
            raise self._refusal([name], "it reads the env's observation, found obs=None")
        if find_layer(self._env, SensorAPI):
            raise self._refusal(
                [name],
                "it reads the env's own observation, which SensorObservation replaces. Give the "
                "Agent the env without that wrapper",
            )

    def _suite(self, names: tuple[str, ...]) -> Suite:
        if names not in self._suites:
            self._check_specs(names, suite := self._bind(names))
            self._suites[names] = suite
        return self._suites[names]

    def _bind(self, names: tuple[str, ...]) -> Suite:
        manifest, sensors, scene = self._manifest, list(map(self._sensor, names)), self._scene
        agents = manifest.agents if self._agent in manifest.agents else [self._agent]
        places = {agent: i for i, agent in enumerate(agents)}
        known = manifest.source_spaces
        own_spaces = known.get("obs"), known.get("action", manifest.action_space)
        wrapper: Any = find_layer(self._env, SensorAPI)  # Its overlays must not be in a picture.
        env = getattr(wrapper, "env", self._env)
        with self._naming(names), sparing_numba():
            inputs = StepInputs(env, *own_spaces, Roster(1, [self._agent]), places)
            inputs.corruption = False
            if self._agent is not None:  # A property is read once a step, as in the training.
                inputs.shared = SharedValues()
            if scene is None and env is not None:
                scene = held_adapter(manifest)
            if scene is None and manifest.lacks_scene:
                inputs.refusals["scene"] = (
                    "its adapter is not in the file, which can hold no function. Pass it as scene="
                )
            return Suite(inputs, sensors, flatten=True, scene=scene)

    def _check_specs(self, names: tuple[str, ...], suite: Suite) -> None:
        for name, found in zip(names, suite.specs.values(), strict=True):
            if found != (spec := self._manifest.inputs[name].spec):
                raise ValueError(
                    f"{OWNER}: the sensor of {name!r} must have the spec that was exported, "
                    f"{spec!r}, with {form_of(spec)}. Found {found!r}, with {form_of(found)}."
                )

    def _sensor(self, name: str) -> Sensor:
        if name in self._sensors:
            return _renamed(self._sensors[name], name)
        if self._manifest.inputs[name].sensor is None:
            cause = "its sensor is not in the file, which can hold no function. Pass it in sensors="
            raise self._refusal([name], cause)
        with self._naming([name]):
            return held_sensor(self._manifest, name)

    @contextlib.contextmanager
    def _naming(self, names: Sequence[str]) -> Iterator[None]:
        """Say which input an error of a sensor is about, and what a reading of it looks like."""
        try:
            yield
        except (TypeError, ValueError) as error:
            cause = str(error).rstrip(".")
            named = [name for name in names if repr(_sensor_name(name)) in cause]
            raise self._refusal(named[:1] or names, cause) from error

    def _refusal(self, names: Sequence[str], cause: str) -> ValueError:
        inputs = self._manifest.inputs
        forms = "; ".join(f"{name!r} has {form_of(inputs[name].spec)}" for name in names)
        cause = cause.replace("the suite was made", "the Agent was made")
        return ValueError(
            f"{OWNER}: readings has no {' or '.join(map(repr, names))}, and it cannot be measured: "
            f"{cause}. {forms}."
        )


def held_sensor(manifest: Manifest, name: str) -> Sensor:
    """The sensor that a file holds for an input, under a name that no other has."""
    return _renamed(parse(manifest.inputs[name].sensor or "")[0][0], name)


def held_adapter(manifest: Manifest) -> SceneAdapter | None:
    """The adapter that a file holds, if it has one."""
    return parse(manifest.scene or "", may_be_empty=True)[1]


def _renamed(sensor: Sensor, name: str) -> Sensor:
    own = _sensor_name(name)
    return sensor if name_of(sensor) == own else dataclasses.replace(sensor, name=own)


def _sensor_name(name: str) -> str:
    return name.replace(".", ":")  # A sensor's name holds no dot.


def _by_input(given: Any, manifest: Manifest) -> dict[str, Sensor]:
    """The measuring sensors inside those that were given, each by its input."""
    found: dict[str, Sensor] = {}
    listed = check_sensors(OWNER, [given] if isinstance(given, Sensor | Mapping) else given)
    for chain in chains_of(listed):
        if name_of(chain[0]) in manifest.without_input:
            continue
        plain = name_of(chain[-1])
        names = [full_name(chain), plain]
        names = [f"{plain}_in"] if manifest.is_masked and plain == MASK else names
        name = next((it for it in (*names, f"{plain}_in") if it in manifest.inputs), None)
        if name is not None:
            found[name] = chain[-1]
        elif plain not in manifest.without_input and chain[-1] not in found.values():
            raise ValueError(
                f"{OWNER}: sensors must measure the inputs {list(manifest.inputs)}, found one "
                f"named {plain!r}.{checks.closest(plain, manifest.inputs)}"
            )
    return found


def tags_of(adapter: Any) -> list[str]:
    """The tags that an adapter declares."""
    edge = getattr(adapter, "edge", None)
    return list(dict.fromkeys([*adapter.tags, *([edge] if edge else [])]))


def _checked_scene(scene: SceneSource, tags: list[str] | None) -> SceneSource:
    """An adapter must have the training's tags. It gets them in their order, which sets colours."""
    if scene is None or isinstance(scene, Scene) or tags is None:
        return scene
    adapter: Any = from_record(SceneAdapter, scene)
    if set(tags_of(adapter)) != set(tags):
        raise ValueError(
            f"{OWNER}: scene must have the tags of the training, {tags}, found {tags_of(adapter)}"
        )
    ordered: SceneAdapter = dataclasses.replace(
        adapter, tags={tag: adapter.tags[tag] for tag in tags if tag in adapter.tags}
    )
    return ordered
