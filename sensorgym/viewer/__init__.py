"""Pictures of scenes, and of what sensors see in them. pygame is imported on the first render."""

from sensorgym._base.public import publish
from sensorgym.viewer.gif import save_gif
from sensorgym.viewer.viewer import Viewer

__all__ = ["Viewer", "save_gif"]
publish(globals())
