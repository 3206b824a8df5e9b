"""See what the agent sees: the window `inspect`, and `audit`, `importance` and `compare`."""

from sensorgym._base.public import publish
from sensorgym.inspector.reports.auditing import Report, audit
from sensorgym.inspector.reports.comparison import ComparisonReport, ComparisonRow, compare
from sensorgym.inspector.reports.findings import Finding
from sensorgym.inspector.reports.importance import ImportanceReport, ImportanceRow, importance
from sensorgym.inspector.window.launch import inspect

__all__ = [
    "ComparisonReport",
    "ComparisonRow",
    "Finding",
    "ImportanceReport",
    "ImportanceRow",
    "Report",
    "audit",
    "compare",
    "importance",
    "inspect",
]
publish(globals())
