"""How a call to a platform can fail. The kind decides whether it is repeated."""

from unsnarl.errors import UnsnarlError


class PlatformError(UnsnarlError):
    """A call to the platform failed. The text names the cause and holds no chat."""


class TryAgainError(PlatformError):
    """The platform is away or asks for a pause, and repeating the call cannot say anything twice."""

    def __init__(self, cause: str, *, after: float = 0) -> None:
        super().__init__(cause)
        self.after = after


class UnconfirmedError(PlatformError):
    """No answer came, but the message may have arrived, so it must not be repeated."""


class RefusedError(PlatformError):
    """The platform will not do it: the bot is muted, blocked or no longer a member."""
