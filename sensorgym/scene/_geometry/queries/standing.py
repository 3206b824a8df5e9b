"""A query that a sensor makes at every update."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from sensorgym._base.calls import Call, kernel_named, name_of, with_views
from sensorgym.scene._geometry.queries.query_context import MountPoint, tables_for
from sensorgym.scene._geometry.storage.store import Store
from sensorgym.scene._geometry.storage.tables import Tables
from sensorgym.scene.tags import TagFilter
from sensorgym.sources.step_inputs import StepInputs

# Binding costs about as much as it saves in so many runs, and a scene that has replaced its tables
# may soon do it again.
PATIENCE = 300


class Stores(Protocol):
    """What a standing query uses of a `World2D`."""

    inputs: StepInputs
    parts: list[tuple[Store, int, int]]

    def live_parts(self) -> Sequence[tuple[Store, int, int]]: ...

    def pack(
        self, store: Store, t: Tables, tags: TagFilter, mount: MountPoint
    ) -> tuple[Any, ...]: ...


def _no_variant(store: Store) -> tuple[()]:
    return ()


class StandingQuery:
    """A query kernel with its arguments, which stay bound while the scene keeps its tables.

    Each run first looks whether the scene has replaced anything that `pack_query` takes from it.

    Args:
        args: The kernel's arguments after ``packed``, as `Call` takes them.
        variant: Gives arguments that go before those, and that hold as long as ``packed`` does.
    """

    def __init__(
        self,
        scene: Stores,
        kernel: Callable[..., None],
        tags: TagFilter,
        mount: MountPoint,
        args: tuple[Any, ...],
        variant: Callable[[Store], tuple[Any, ...]] = _no_variant,
    ) -> None:
        self._scene, self._kernel, self._args, self._variant = scene, kernel, args, variant
        self._tags, self._mount = tags, mount
        self._seen: tuple[Any, ...] = (None,) * 5
        self._call: Call | None = None
        self._wait = 0

    def __getstate__(self) -> dict[str, Any]:
        state = {"_seen": (None,) * 5, "_call": None, "_kernel": name_of(self._kernel)}
        return vars(self) | state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _kernel=kernel_named(*state["_kernel"]))

    def run(self) -> None:
        """Fill the rows that are not on hold."""
        scene = self._scene
        if len(scene.parts) != 1:
            args = with_views(self._args)
            for store, start, stop in scene.live_parts():
                t = tables_for(store, scene.inputs.mode)
                packed = scene.pack(store, t, self._tags, self._mount)
                scene.inputs.run(self._kernel, start, stop, packed, *self._variant(store), *args)
            return
        store, start, stop = part = scene.parts[0]
        t, slots = tables_for(store, scene.inputs.mode), store.slots(self._tags)
        old_part, old_t, old_slots, sizes, edges = self._seen
        if not (
            part is old_part
            and t is old_t
            and slots is old_slots
            and store.sizes is sizes
            and store.edges is edges
        ):
            self._call, self._wait = None, 1 if old_part is None else PATIENCE
            self._seen = part, t, slots, store.sizes, store.edges
        if self._call is None:
            packed = scene.pack(store, t, self._tags, self._mount)
            args = (start, stop, packed, *self._variant(store), *self._args)
            if self._wait:
                self._wait -= 1
                scene.inputs.run(self._kernel, *with_views(args))
                return
            self._call = Call(self._kernel, args, scene.inputs.run)
        self._call.run()
