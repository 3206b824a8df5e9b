"""The subcommands. Each module has ``add_arguments(parser)`` and ``run(args)``.

Its docstring is its help. It imports what is slow inside ``run``, so that the others start fast.
"""

from sensorgym.cli import (
    audit,
    demo,
    describe,
    importance,
    inspect,
    launcher,
    listing,
    record,
    render,
    serve,
)

COMMANDS = {
    "list": listing,
    "describe": describe,
    "inspect": inspect,
    "render": render,
    "audit": audit,
    "importance": importance,
    "record": record,
    "demo": demo,
    "serve": serve,
    "launcher": launcher,
}
