"""The subcommands. Each module has ``add_arguments(parser)`` and ``run(args)``.

Its docstring is its help. It imports what is slow inside ``run``, so that the others start fast.
"""

from sensorgym._commands import audit, describe, inspect, listing, render

COMMANDS = {
    "list": listing,
    "describe": describe,
    "inspect": inspect,
    "render": render,
    "audit": audit,
}
