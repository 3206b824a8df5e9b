"""See what the agent sees: the window `inspect`, and the report `audit`."""

from sensorgym.inspector.auditing import Report, audit
from sensorgym.inspector.findings import Finding
from sensorgym.inspector.opening import inspect

__all__ = ["Finding", "Report", "audit", "inspect"]
