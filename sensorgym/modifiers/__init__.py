"""The built-in modifiers. Users reach each through a method of `Sensor`, such as ``.stack``."""

from sensorgym.modifiers import (  # noqa: F401  Defining a modifier gives its method the class.
    bias,
    clip,
    delay,
    drop,
    dropout,
    every,
    map,
    noise,
    normalize,
    one_hot,
    scale,
    select,
    stack,
)
