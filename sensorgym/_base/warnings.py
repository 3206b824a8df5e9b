"""The classes of sensorgym's warnings."""


class SensorWarning(UserWarning):
    """The base of every warning that sensorgym gives."""


class ClippingWarning(SensorWarning):
    """A reading did not fit its spec, and was clipped, cut or padded."""


class NoMatchWarning(SensorWarning):
    """A tag, a colour or a modifier applies to nothing."""


class TrainerKeyWarning(SensorWarning):
    """A sensor's name is a key that some trainer fails on or misreads."""
