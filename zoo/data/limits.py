"""Sizes past which input is refused at once, rather than left to exhaust the machine."""

LIMITS = {
    "modalities": 32,
    "channels": 5_000,
    "steps in a sequence": 100_000,
    "values": 1_000_000_000,
    "categories": 200,
    "classes": 1_000,
    "parameters": 100_000_000,
    "bytes in a file": 4_000_000_000,
    "windows": 50_000_000,
    "pairs": 50_000_000,
    "units": 30_000,
}


def check_limit(what: str, count: float, advice: str = "") -> None:
    if count > LIMITS[what]:
        message = f"Too many {what}: {count:,.0f}, and the limit is {LIMITS[what]:,}. {advice}"
        raise ValueError(message.strip())
