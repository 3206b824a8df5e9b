"""The picture that each tutorial's reader makes."""

import tempfile
from pathlib import Path

from PIL import Image

from docs.tutorial_steps import follow

PICTURES = {
    "first-agent.md": ("view.png", "tutorial-food.png"),
    "pygame-game.md": ("view.png", "tutorial-puck.png"),
    "mujoco-robot.md": ("arm.gif", "tutorial-arm.png"),
}


def draw(folder: Path) -> None:
    for page, (made, name) in PICTURES.items():
        with tempfile.TemporaryDirectory() as place:
            for _ in follow(page, Path(place)):
                if Path(place, made).exists():
                    break
            with Image.open(Path(place, made)) as picture:
                picture.convert("RGB").save(folder / name, optimize=True)
