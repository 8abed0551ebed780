"""Choosing what a digest shows."""


def digest_size(messages: int) -> int:
    """The most points that a digest has by default: 4 for ten messages, 20 for 250, and 33 for 5,000."""
    if messages <= 250:
        return max(3, round(20 * (messages / 250) ** 0.5))
    return min(round(20 * (messages / 250) ** (1 / 6)), 50)
