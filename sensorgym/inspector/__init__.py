"""See what the agent sees: the window `inspect`, and the report `audit`."""

from sensorgym.inspector.auditing import audit
from sensorgym.inspector.opening import inspect

__all__ = ["audit", "inspect"]
