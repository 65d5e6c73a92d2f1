"""Words for messages."""


def counted(count: int, noun: str) -> str:
    """Such as "1 frame" or "1,200 frames"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
