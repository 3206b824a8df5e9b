"""The game that is shipped with a bot."""

import sys
from pathlib import Path

from PIL import Image


def draw(folder: Path) -> None:
    sys.path.append(str(Path(__file__).parents[2] / "examples" / "gem_rush"))
    from train import make_env

    env = make_env()
    env.reset(seed=3)
    for _ in range(14):
        env.step([0, 0])
    Image.fromarray(env.render()).save(folder / "gem-rush.png", optimize=True)
