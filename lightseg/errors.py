"""The error that users see as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class LightsegError(Exception):
    """A problem that the user can fix. The message says what, where and what next."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them all."""
    names = sorted(valid)
    spellings = {own.lower(): own for own in names}
    nearest = [spellings[match] for match in get_close_matches(name.lower(), spellings, n=1, cutoff=0.6)]
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
