"""The size limits of what is read. The writers keep to them too, so that what they write reads."""

RECORD_BYTES = 2**28  # as stored, and as decoded
ELEMENTS = 2**25  # of one observation
CHANNELS = 2**12
SENSORS = 2**12
ACTIONS = 2**16  # continuous actions, plus the sizes of all branches
ARRAY_BYTES = 2**32  # by default, of all that is held at once
MODEL_BYTES = 2**31


def check(what: str, found: int, most: int, unit: str) -> None:
    """Refuse a size past its limit. Call it before anything of that size is made."""
    if found > most:
        raise ValueError(f"{what} may have at most {most:,} {unit}, found {found:,}")
