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
    assert by_bot > by_chance + 0.3  # A short training is far from the full one's result.
    code = """
        import runpy, types, game, pygame
        moves, update, restart = [], game.Game.update, game.Game.restart
        game.Game.update = lambda self, move: (moves.append(move.tolist()), update(self, move))
        game.Game.restart = lambda self: (self.random.seed(len(moves)), restart(self))
        pygame.time.Clock = lambda: types.SimpleNamespace(tick=lambda fps: None)
        pygame.event.get = lambda: [pygame.event.Event(pygame.QUIT)] * (len(moves) == 600)
        runpy.run_path("bot.py", run_name="__main__")
        print(moves)
    """
    lean, full = (run_without(it, code, folder) for it in (["numba", "torch", "onnx"], []))
    assert lean == full and len(set(re.findall(r"\[\d, \d\]", lean))) > 2
