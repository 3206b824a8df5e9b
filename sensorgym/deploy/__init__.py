"""Ship a trained agent as one file: `export` writes it, and an `Agent` plays it."""

from sensorgym._base.public import publish
from sensorgym.deploy.agent import Agent
from sensorgym.deploy.exporting import export

__all__ = ["Agent", "export"]
publish(globals())
