"""`Lens`: how a flat scene is seen in first person."""

from sensorgym.scene._geometry.queries.perspective import empty_view
from sensorgym.scene._geometry.queries.prisms import Optics
from sensorgym.scene.patterns import Mount

HEIGHT = "height"
"""The feature that says how high a shape rises."""


class Lens:
    """A level pinhole camera on an observer.

    Args:
        size: The width and the height in pixels.
        focal: How far the picture is from the pinhole, in pixels.
        length: How far it sees along its axis.

    Attributes:
        arguments: Those of `draw_perspective` that never change.
        looks_down: Whether the eye is above the shapes that have no height of their own.
    """

    def __init__(
        self,
        mount: Mount,
        size: tuple[int, int],
        focal: float,
        length: float,
        eye_height: float,
        shape_height: float,
    ) -> None:
        optics = Optics(*size, focal, length, eye_height, shape_height, *mount.turn)
        self.point, self.arguments = mount.point, (tuple(optics), *empty_view(optics))
        self.width, self.height = size
        self.looks_down = eye_height > shape_height
