"""Sources say where a value comes from: a dotted path, or a function of a `Step`."""

from sensorgym._base.public import publish
from sensorgym.sources.paths import Source, Step

__all__ = ["Source", "Step"]
publish(globals())
