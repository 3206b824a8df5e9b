"""See what the agent sees: the window `inspect`, and the reports `audit` and `importance`."""

from sensorgym._base.public import publish
from sensorgym.inspector.reports.auditing import Report, audit
from sensorgym.inspector.reports.findings import Finding
from sensorgym.inspector.reports.importance import ImportanceReport, ImportanceRow, importance
from sensorgym.inspector.window.launch import inspect

__all__ = [
    "Finding",
    "ImportanceReport",
    "ImportanceRow",
    "Report",
    "audit",
    "importance",
    "inspect",
]
publish(globals())
