"""The built-in modifiers. Users reach each through a method of `Sensor`, such as ``.stack``."""

from sensorgym.modifiers import (  # noqa: F401  Defining a modifier gives its method the class.
    bias,
    clip,
    delay,
    dropout,
    every,
    map,
    noise,
    normalize,
    scale,
    select,
    stack,
)
