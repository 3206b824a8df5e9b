"""Size limits for what is read. Writers obey them too, so that their files can be read back."""

RECORD_BYTES = 2**28  # of one record, both as stored and as decoded
ELEMENTS = 2**25  # of one observation
CHANNELS = 2**12
SENSORS = 2**12
ACTIONS = 2**16  # continuous actions, plus the sizes of all branches
ARRAY_BYTES = 2**32  # the default for read_demo's max_bytes
MODEL_BYTES = 2**31


def check(what: str, found: int, limit: int, unit: str) -> None:
    """Raise if a size is over its limit. Call it before allocating anything of that size."""
    if found > limit:
        raise ValueError(f"{what} may have at most {limit:,} {unit}, found {found:,}")
