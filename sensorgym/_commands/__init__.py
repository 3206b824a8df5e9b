"""The subcommands. Each module has ``add_arguments(parser)`` and ``run(args)``.

Its docstring is its help. It imports what is slow inside ``run``, so that the others start fast.
"""

from sensorgym._commands import audit, demo, describe, inspect, listing, record, render

COMMANDS = {
    "list": listing,
    "describe": describe,
    "inspect": inspect,
    "render": render,
    "audit": audit,
    "record": record,
    "demo": demo,
}
