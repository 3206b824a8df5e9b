"""Patterns for names, in which ``*`` stands for any text and nothing else is special."""

import fnmatch
import re


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """The expression whose ``match`` takes the whole names that fit a pattern."""
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern)))
