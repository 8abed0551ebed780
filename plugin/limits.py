"""Rate limits: for what the bot sends, and for what people ask of it."""

import asyncio
import math
import time
from collections.abc import Hashable

_PERSON_BURST = 5
_CHAT_BURST = 15
_SWEEP_AT = 10_000
_FIRST_PAUSE = 0.5


class TokenBucket:
    """For each key, `burst` uses at once and then one every `interval` seconds."""

    def __init__(self, burst: int, interval: float) -> None:
        self._slack = (burst - 1) * interval
        self._interval = interval
        self._full_at: dict[Hashable, float] = {}

    def wait(self, key: Hashable, now: float) -> float:
        """Seconds until the next use is allowed."""
        return max(0.0, self._full_at.get(key, -math.inf) - self._slack - now)

    def spend(self, key: Hashable, now: float) -> None:
        if len(self._full_at) >= _SWEEP_AT:
            self._full_at = {other: time for other, time in self._full_at.items() if time > now}
        self._full_at[key] = max(now, self._full_at.get(key, now)) + self._interval

    def take(self, key: Hashable, now: float) -> bool:
        """Spend one use, if one is allowed now."""
        if self.wait(key, now):
            return False
        self.spend(key, now)
        return True


class Cooldown:
    """Lets a person try a few different commands at once, but nobody flood a chat through the bot.

    Its times are those of the monotonic clock.
    """

    def __init__(self, seconds: float) -> None:
        self._repeats = TokenBucket(1, seconds)
        self._people = TokenBucket(_PERSON_BURST, seconds)
        self._chats = TokenBucket(_CHAT_BURST, seconds / 2)
        self._warnings = TokenBucket(1, seconds)
        self._confirmations = TokenBucket(3, seconds)
        self._hints = TokenBucket(2, 120 * seconds)

    def admit(self, chat: str, sender: str, request: Hashable, now: float) -> float:
        """Count a request and return 0, or return the seconds that it came too early."""
        buckets = {self._repeats: (chat, sender, request), self._people: (chat, sender), self._chats: chat}
        wait = max(bucket.wait(key, now) for bucket, key in buckets.items())
        if not wait:
            for bucket, key in buckets.items():
                bucket.spend(key, now)
        return wait

    def may_warn(self, chat: str, now: float) -> bool:
        """Whether to say "not so fast", which must not become a flood of its own."""
        return self._warnings.take(chat, now)

    def may_confirm(self, chat: str, sender: str, now: float) -> bool:
        """Whether to confirm a request for privacy. No other command uses up this limit."""
        return self._confirmations.take((chat, sender), now)

    def may_hint(self, sender: str, now: float) -> bool:
        """Whether to say "I did not get that". It is rare, since an auto-responder would answer it for ever."""
        return self._hints.take(sender, now)


class Backoff:
    """Growing pauses between attempts to reach a server. They start over once an attempt has lasted."""

    def __init__(self, longest: float = 30) -> None:
        self._longest = longest
        self._next = _FIRST_PAUSE
        self._tried = time.monotonic()

    async def pause(self, at_least: float = 0) -> None:
        if time.monotonic() - self._tried > self._longest:
            self._next = _FIRST_PAUSE
        await asyncio.sleep(max(self._next, at_least))
        self._next = min(2 * self._next, self._longest)
        self._tried = time.monotonic()
