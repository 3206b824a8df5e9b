"""`Rules`, which lets a game's own kernels read and move the shapes of a `Scene`.

Such a kernel takes ``(tables, extras, shapes, state)``. It moves shapes only by `move` and `turn`,
and only to finite poses.
"""

from collections.abc import Callable
from typing import Any

from sensorgym._base.arrays import Array
from sensorgym._base.calls import Call
from sensorgym.scene._geometry.queries.direct_queries import is_within as is_within
from sensorgym.scene._geometry.queries.temporary_shapes import Extras as Extras
from sensorgym.scene._geometry.queries.temporary_shapes import pack_extras
from sensorgym.scene._geometry.storage.poses import move as move
from sensorgym.scene._geometry.storage.poses import turn as turn
from sensorgym.scene._geometry.storage.tables import ANGLE as ANGLE
from sensorgym.scene._geometry.storage.tables import COS as COS
from sensorgym.scene._geometry.storage.tables import SIN as SIN
from sensorgym.scene._geometry.storage.tables import Tables as Tables
from sensorgym.scene._geometry.storage.tables import X as X
from sensorgym.scene._geometry.storage.tables import Y as Y
from sensorgym.scene.shapes import Shape

_PATIENCE = 100  # Binding costs what it saves in so many runs, and tables may soon change again.


class Rules:
    """Runs kernels on a scene. Their arguments stay bound while the scene keeps its tables.

    Args:
        group: The shapes, from `Scene.group`. Kernels get their numbers as ``shapes``.
        state: The game's arrays, which must not be views.
    """

    def __init__(self, group: Shape, state: tuple[Array, ...]) -> None:
        self._group, self._state, self._store = group, state, group._store
        self._tables: Tables | None = None
        self._sizes, self._removals = self._store.sizes, 0
        self._args: tuple[Any, ...] = ()
        self._calls: dict[str, Call] = {}
        self._runs = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tables": None, "_args": (), "_calls": {}}

    def run(self, kernel: Callable[..., Any]) -> Any:
        """Run a kernel, and return its result. Raises if one of the shapes was removed."""
        store = self._store
        if not (
            store.t is self._tables
            and store.removals == self._removals
            and store.sizes is self._sizes
        ):
            self._catch_up()
        call = self._calls.get(kernel.__name__)
        if call is None:
            self._runs += 1
            if self._runs < _PATIENCE:
                return kernel(*self._args)
            call = self._calls[kernel.__name__] = Call(kernel, self._args)
        return call.run()

    def _catch_up(self) -> None:
        store = self._store
        shapes = self._group._numbers().reshape(len(store.t.pose), -1)[0].copy()
        self._args = tuple(store.t), pack_extras(store), shapes, tuple(self._state)
        self._tables, self._sizes, self._removals = store.t, store.sizes, store.removals
        self._calls, self._runs = {}, 0
