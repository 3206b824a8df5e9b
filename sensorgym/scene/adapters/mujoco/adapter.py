"""`MujocoScene`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from sensorgym._base import checks
from sensorgym._base.extras import require
from sensorgym.scene.adapter import SceneAdapter
from sensorgym.scene.adapters.arguments import NO_TAGS, check_tagged
from sensorgym.scene.adapters.env_reader import EnvReader
from sensorgym.scene.world import World
from sensorgym.sources.paths import Source, check_source
from sensorgym.sources.step_inputs import StepInputs


def _check_name(owner: str, field: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{owner}: {field} must be a name, found {checks.show(value)}")
    return value


def _check_groups(owner: str, field: str, value: Any) -> tuple[int, ...]:
    groups = checks.items(owner, field, value, "numbers from 0 to 5")
    checks.count(owner, f"the number of {field}", len(groups))
    for group in groups:
        checks.count(owner, f"each of {field}", group, least=0)
        checks.number(owner, f"each of {field}", group, most=5)
    return groups


@dataclass(frozen=True, repr=False)
class MujocoScene(SceneAdapter):
    """The geoms and flexes of a MuJoCo model, and its bodies and joints.

    Poses and velocities follow from the present ``qpos`` and ``qvel``. In a name, ``*`` stands for
    any text.

    Args:
        observer: The name of a body, or else of a site, or else of a camera, in which ``{agent}``
            stands for the agent's; or a function of a `Step` that gives it. Ahead is its +x and up
            its +z; a camera's are −z and +y. It does not see its own body: its topmost
            ancestor that can move (or itself, if none can) and everything below that.
        tags: For each tag, the name of a geom, flex or body, or a list of names. A body stands for
            its geoms and those of the bodies below it, unless they have a tag of their own. A
            marker, which is see-through and does not collide, is seen only if it has a tag.
        data: The source of the ``MjData``, or of dm_control's ``physics.data``.
        model: The source of the ``MjModel``. By default it is the one that the env holds beside
            the data, or else the data's own. Give it if those two differ at the first reading.
        groups: The groups that are seen, from 0 to 5. By default all are, but a picture in colour
            shows 0, 1 and 2, as MuJoCo's renderer does.

    Examples:
        >>> import gymnasium as gym
        >>> from sensorgym.scene import MujocoScene
        >>> from sensorgym.sensors import LidarSensor
        >>> from sensorgym.wrappers import SensorObservation
        >>> ant = gym.make("Ant-v5", reset_noise_scale=0)  # Its torso is 0.75 above the floor.
        >>> down = LidarSensor(1, length=3, pitch_degrees=-90)
        >>> SensorObservation(ant, down, scene=MujocoScene("torso")).reset()[0]
        array([0.25], dtype=float32)
    """

    observer: Source
    tags: Mapping[str, str | Sequence[str]] = NO_TAGS
    _: KW_ONLY
    data: Source = "env.data"
    groups: Sequence[int] | None = None
    model: Source | None = None

    dimensions: ClassVar[int] = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.observer):
            self._check(_check_name, "observer")
        self._check(check_tagged, "tags", each=_check_name)
        self._check(check_source, "data", "model")
        self._check(_check_groups, "groups")

    def _bind(self, inputs: StepInputs, owner: str, on: Any = None, first: Any = None) -> World:
        require("mujoco", "mujoco")
        from sensorgym.scene.adapters.mujoco.lookup import SimulationLookup
        from sensorgym.scene.adapters.mujoco.mujoco_world import MujocoWorld

        sources = (EnvReader(inputs, self._owner), self.data, self.model, self.tags)
        lookup = first.lookup if first else SimulationLookup(*sources)
        observer = ("observer", self.observer) if on is None else ("it", on)
        return MujocoWorld(inputs, owner, observer, lookup, self.groups, leads=not first)
