"""Follows a tutorial as a reader does, for its test and for its picture."""

import os
import re
import subprocess
import sys
from pathlib import Path

TUTORIALS = Path(__file__).with_name("tutorials")
BLOCK = re.compile(r"(<!-- needs a window -->\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Runs a game's script, and closes its window after a second.
CLOSING = """
import runpy, sys, pygame
pygame.display.init()
pygame.time.set_timer(pygame.QUIT, 1000)
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def follow(name, folder):
    """Save each file, and run each command after the installation.

    Yields each command, what it printed, and what the page says that it prints, or None.
    """
    blocks = BLOCK.findall((TUTORIALS / name).read_text("utf-8"))[1:]
    for (has_window, kind, text), after in zip(blocks, [*blocks[1:], None], strict=True):
        if kind == "python":
            (folder / re.match(r"# (\S+\.py)\n", text)[1]).write_text(text, "utf-8")
        elif kind == "sh":
            shown = after[2] if after and after[1] == "text" else None
            yield text.strip(), run(text, folder, has_window), shown


def run(command, folder, has_window):
    program, *arguments = command.split()
    start = {"python": ["-c", CLOSING] if has_window else [], "sensorgym": ["-m", "sensorgym"]}
    variables = {"SDL_VIDEODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1", "PYTHONUTF8": "1"}
    return subprocess.check_output(
        [sys.executable, *start[program], *arguments],
        cwd=folder,
        env=os.environ | variables,
        encoding="utf-8",
    )
