"""`World`: what spatial sensors query. It is a `Scene` or an engine's world, as the rows see it."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.warnings import NoMatchWarning
from sensorgym.scene.features import DIRECTED, HEADING, RELATIVE_VELOCITY, VELOCITY, FeatureColumns
from sensorgym.scene.hits import QueryResults
from sensorgym.scene.patterns import RayPattern, Rotate
from sensorgym.scene.probes import LabelsOnly, Names, Probe, labels_without_model
from sensorgym.scene.tags import TagFilter
from sensorgym.scene.top_view import TopView
from sensorgym.sources.step_inputs import StepInputs

_MOST_WARNINGS = 10  # Further unknown tags share one warning: finding the closest tag is slow.
_HOW_TO_DECLARE = {
    VELOCITY: "Declare velocity= for the things.",
    RELATIVE_VELOCITY: "Declare velocity= for the observer, and for the things that move.",
    HEADING: "Declare angle= for the things.",
}


class World(ABC):
    """The surroundings of each observer. A sensor gets it from `Batch.world`.

    A query writes into the arrays that it is given. These have a row for each row of the batch.

    Attributes:
        dimensions: 2 or 3.
        has_clock: Whether it knows the time in seconds.
        is_unknown: Whether there is neither a scene nor an env, so that it could be 2-D or 3-D.
        wanted_features: The features that sensors list. An adapter need not read the others.
    """

    dimensions: int
    has_clock = is_unknown = False

    def __init__(self, inputs: StepInputs) -> None:
        self.inputs = inputs
        self.wanted_features: set[str] = set()
        self._expected: list[tuple[str, str, str]] = []  # a sensor, "tag" or "feature", a name

    def refresh(self) -> None:
        """Catch up with the env. It is called once an update, before any query."""
        self.read_env()
        if self._expected:
            self.check_expected()

    @abstractmethod
    def read_env(self) -> None:
        """Find the shapes and the observers as they are now."""

    @abstractmethod
    def tags(self) -> Collection[str | None]:
        """The tags that the scene has."""

    def features(self) -> Collection[str]:
        """The features that the scene has."""
        return DIRECTED

    @abstractmethod
    def check_rays(self, owner: str, pattern: RayPattern) -> None:
        """Raise if the scene cannot cast these rays."""

    @abstractmethod
    def cast_rays(self, pattern: RayPattern, tags: TagFilter, hits: QueryResults) -> None:
        """Find each ray's nearest hit. Distances are fractions of the length, and 1 for a miss."""

    @abstractmethod
    def nearest(
        self, reach: float, rotate: Rotate, tags: TagFilter, hits: QueryResults, points: Array
    ) -> None:
        """List the shapes whose centres are nearest, in order.

        ``points`` gets their centres in the observer's axes. Those and the distances are fractions
        of ``reach``.
        """

    @abstractmethod
    def write_features(self, columns: FeatureColumns, shapes: Array, out: Array) -> None:
        """Write the features of ``shapes``, which is (row, place), into flat readings.

        The columns of a place without a shape are left as they are.
        """

    @abstractmethod
    def expect_body(self, owner: str, fields: Collection[str]) -> None:
        """Note that a sensor reads these fields of the observer. Raises if the scene lacks one."""

    @abstractmethod
    def body_states(self, rotate: Rotate, states: Array) -> None:
        """Fill (row, body, column), as `bodies.WIDTHS` lays it out. Body 0 is the observer."""

    @abstractmethod
    def top_view(self, row: int) -> TopView:
        """What to draw for a row."""

    def joints(self, owner: str, names: Names | None, fields: Collection[str]) -> Probe:
        """A probe of these joints, or of the observer's. Its fields are `probes.JOINT_FIELDS`.

        Those that ``fields`` leaves out need not be filled.
        """
        return self._without_engine(owner, names, "a 3-D scene (MujocoScene) or a Box2DScene")

    def contacts(
        self, owner: str, parts: Names, fields: Collection[str], tags: Collection[str] | None
    ) -> Probe:
        """A probe of what these parts touch, among ``tags`` or among all else.

        Its fields are `probes.CONTACT_FIELDS`, with the world's clock in place of the air time.
        """
        return self._without_engine(owner, parts, "a MujocoScene, a PymunkScene or a Box2DScene")

    def _without_engine(self, owner: str, names: Names | None, needs: str) -> Probe:
        if self.is_unknown and (labels := labels_without_model(names)):
            return LabelsOnly(labels)
        raise ValueError(f"{owner} needs {needs} as scene=, found none of those")

    def expect_heading(self, owner: str) -> None:  # noqa: B027 (only some worlds can lack one)
        """Note that a sensor turns with the observer. Raises if its heading is unclear."""

    def expect_tags(self, owner: str, tags: Collection[str]) -> None:
        """Note that a sensor lists these tags."""
        self._expected += [(owner, "tag", tag) for tag in tags if tag]

    def expect_features(self, owner: str, names: Collection[str]) -> None:
        """Note that a sensor lists these features. Raises if the scene can never have one."""
        self.wanted_features.update(names)
        self._expected += [(owner, "feature", name) for name in names]

    def check_expected(self) -> None:
        """Warn, once, of each tag and each feature that a sensor lists and the scene lacks.

        Things have a velocity and a heading whether or not those are declared, so for them it
        raises: a reading of 0 would be wrong.
        """
        if not self._expected:
            return
        features = set(self.features())
        for owner, kind, name in self._expected:
            if kind == "feature" and name in DIRECTED and name not in features:
                advice = _HOW_TO_DECLARE[name]
                raise ValueError(f"{owner}: the scene has no feature {name!r}. {advice}")
        expected, self._expected = self._expected, []
        _warn_of_unknown("tag", expected, {tag for tag in self.tags() if tag})
        _warn_of_unknown("feature", expected, features)


def _warn_of_unknown(kind: str, expected: list[tuple[str, str, str]], known: set[str]) -> None:
    unknown = [(owner, name) for owner, of, name in expected if of == kind and name not in known]
    for owner, name in unknown[:_MOST_WARNINGS]:
        message = f"{owner}: the scene has no {kind} {name!r}.{checks.closest(name, known)}"
        warnings.warn(message, NoMatchWarning, stacklevel=3)
    if rest := [name for _, name in unknown[_MOST_WARNINGS:]]:
        message = f"the scene lacks {len(rest):,} more {kind}s that are listed: {checks.show(rest)}"
        warnings.warn(message, NoMatchWarning, stacklevel=3)
