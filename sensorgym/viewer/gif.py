"""Saves frames as an animation."""

from collections.abc import Iterable

from PIL import GifImagePlugin, Image

from sensorgym._base import checks
from sensorgym._base.arrays import Array
from sensorgym._base.safe_writes import FilePath, replacing


def save_gif(path: FilePath, frames: Iterable[Array], fps: float = 25) -> None:
    """Write RGB frames as a looping GIF. It holds one frame at a time, so pass a generator.

    If writing fails, a file that was at ``path`` stays as it was.
    """
    # GIF counts hundredths of a second, and browsers slow down anything under two.
    duration = 10 * max(round(100 / checks.positive("save_gif", "fps", fps)), 2)
    size = None
    with replacing(path) as file:
        for i, frame in enumerate(frames):
            if getattr(frame, "ndim", 0) != 3:
                raise ValueError(
                    f"save_gif: frame {i} must be height × width × RGB, as render_mode='rgb_array' "
                    f"gives, found {checks.show(frame)}"
                )
            image = Image.fromarray(frame).quantize(255, Image.Quantize.MAXCOVERAGE)
            if size is None:
                size = image.size
                file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
            elif image.size != size:
                raise ValueError(f"save_gif: frame {i} must have size {size}, found {image.size}")
            file.writelines(
                GifImagePlugin.getdata(image, duration=duration, include_color_table=True)
            )
        if size is None:
            raise ValueError("save_gif: frames must hold at least 1 frame, found none")
        file.write(b";")
