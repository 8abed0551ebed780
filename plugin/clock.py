"""Watches the wall clock, so that a jump neither deletes the history nor sends a digest."""

from collections.abc import Callable

TRUST_AFTER = 600
"""Ticks for which the clock must run steadily after a jump before messages expire by it."""

_JUMP = 300
"""Seconds between two ticks that count as a jump."""


class WatchedClock:
    """Counts ticks, since a suspended machine and a faked clock also move the monotonic one."""

    def __init__(self, wall: Callable[[], float], trusted: float | None) -> None:
        """`trusted` is where the last run left off. A long outage looks like a jump."""
        self.now = wall
        self._previous = wall()
        self.trusted = self._previous if trusted is None else min(trusted, self._previous)
        """A time that has surely passed."""
        self._steady_ticks = 0

    def has_been_steady(self, ticks: int) -> bool:
        """Whether it has run for so long without a jump."""
        return self._steady_ticks >= ticks and abs(self.now() - self._previous) < _JUMP

    def tick(self) -> float | None:
        """If the clock has just come back from a time that was never trusted, the latest time that can be right."""
        now, previous, trusted = self.now(), self._previous, self.trusted
        self._previous = now
        self._steady_ticks = self._steady_ticks + 1 if abs(now - previous) < _JUMP else 0
        if now < trusted + _JUMP or self._steady_ticks >= TRUST_AFTER:
            self.trusted = now
        was_ahead = previous > trusted + _JUMP and now < previous - _JUMP
        return max(now, trusted) if was_ahead else None

    def confirm(self, platform_time: float) -> None:
        """Trust the clock at once if the time of a fresh message agrees with it."""
        if abs((now := self.now()) - platform_time) < _JUMP:
            self.trusted = now
