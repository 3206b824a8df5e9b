"""examples/gem_rush, from training to a bot that plays in the game's own loop."""

import difflib
import re
import shutil
import subprocess
import sys

import pytest

from tests.deploy.support import run_without
from tests.integration.kinds import EXAMPLES

pytest.importorskip("stable_baselines3")


def test_the_bot_is_three_added_lines():
    game, bot = ((EXAMPLES / "gem_rush" / it).read_text("utf-8") for it in ("game.py", "bot.py"))
    loops = (text[text.index("def main") :].splitlines() for text in (game, bot))
    changes = [line for line in difflib.ndiff(*loops) if line[0] in "+-"]
    assert [line[0] for line in changes] == ["+", "+"]
    assert "sensorgym" not in game and bot.count("sensorgym") == 1 and bot.count("# added") == 3


def test_it_trains_and_then_plays_without_numba_or_torch(tmp_path):
    folder = shutil.copytree(EXAMPLES / "gem_rush", tmp_path / "game")
    command = [sys.executable, "-W", "error::UserWarning", "train.py", "--steps", "40000"]
    output = subprocess.check_output(command, cwd=folder, text=True)
    by_chance, by_bot = map(float, re.search(r"(\S+) at random, (\S+) by", output).groups())
    assert by_bot > by_chance + 1
    code = """
        import random, runpy, types, pygame
        seeded, scores = random.Random(0), []
        random.Random = lambda: seeded
        pygame.time.Clock = lambda: types.SimpleNamespace(tick=lambda fps: None)
        pygame.display.set_caption = lambda text: scores.append(int(text.split()[-1]))
        pygame.event.get = lambda: [pygame.event.Event(pygame.QUIT)] * (len(scores) == 900)
        runpy.run_path("bot.py", run_name="__main__")
        print(sum(b > a for a, b in zip(scores, scores[1:])))
    """
    assert int(run_without(["numba", "torch", "onnx"], code, folder).split()[-1]) >= 2
