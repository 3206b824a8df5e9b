"""The commands, one to a module. Each has ``add_arguments(parser)`` and ``run(args)``.

A module's docstring is its help text. Slow imports go inside ``run``, to keep start-up fast.
"""

from sensorgym.cli.commands import (
    audit,
    demo,
    describe,
    export,
    importance,
    inspect,
    launcher,
    list_envs,
    record,
    render,
    serve,
)

COMMANDS = {
    "list": list_envs,
    "describe": describe,
    "inspect": inspect,
    "render": render,
    "audit": audit,
    "importance": importance,
    "export": export,
    "record": record,
    "demo": demo,
    "serve": serve,
    "launcher": launcher,
}
