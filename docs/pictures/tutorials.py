"""The picture that each tutorial's reader makes."""

import tempfile
from pathlib import Path

from PIL import Image

from docs.tutorial_steps import follow

PICTURES = {"first-agent.md": "food", "pygame-game.md": "puck", "mujoco-robot.md": "arm"}


def draw(folder: Path) -> None:
    for page, name in PICTURES.items():
        with tempfile.TemporaryDirectory() as place:
            made = Path(place, "view.png")
            next(step for step in follow(page, Path(place)) if made.exists())
            with Image.open(made) as picture:
                picture.save(folder / f"tutorial-{name}.png", optimize=True)
