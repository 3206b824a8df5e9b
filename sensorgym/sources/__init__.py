"""Sources say where a value comes from: a dotted path, or a function of a `Step`."""

from sensorgym._base.public import publish
from sensorgym.sources.paths import Source, Step
from sensorgym.sources.reader import Reader

__all__ = ["Reader", "Source", "Step"]
publish(globals())
