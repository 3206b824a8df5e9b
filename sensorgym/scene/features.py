"""Which features a sensor reads, and where they go in its reading."""

from collections.abc import Mapping

from sensorgym._base.arrays import Array
from sensorgym.scene._geometry.queries.features import DIRECTED as DIRECTED
from sensorgym.scene._geometry.queries.features import HEADING as HEADING
from sensorgym.scene._geometry.queries.features import RELATIVE_VELOCITY as RELATIVE_VELOCITY
from sensorgym.scene._geometry.queries.features import VELOCITY as VELOCITY
from sensorgym.scene._geometry.queries.features import make_plan
from sensorgym.scene.patterns import Mount, Rotate


class FeatureColumns:
    """The features of a sensor whose reading has ``stride`` columns for each place.

    Attributes:
        starts: The first column of each feature.
        mount: What gives the axes of the vectors.
        rotate: The sensor's own setting, which a 3-D scene needs too.
        has_up: Whether a velocity has a third column, as in a list of things in 3-D.
        frame: Those axes, as `write_features` takes them.
    """

    def __init__(
        self,
        starts: Mapping[str, int],
        stride: int,
        mount: Mount,
        screen_up: bool,
        rotate: Rotate,
        has_up: bool = False,
    ) -> None:
        self.rotate, self.has_up = rotate, has_up
        self.starts, self.stride, self.mount = starts, stride, mount
        self.frame = (mount.point[2], screen_up, *mount.turn)
        self._columns: dict[str, int] = {}
        self._plan = make_plan(starts, stride, {})

    def plan(self, columns: dict[str, int]) -> Array:
        """What `write_features` must do in a store that keeps its features in these columns."""
        if columns != self._columns:
            self._columns, self._plan = dict(columns), make_plan(self.starts, self.stride, columns)
        return self._plan
