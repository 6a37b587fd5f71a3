"""How much input is accepted. Each limit stands above real use and is refused before the work."""

MOST_RECORDS = 200_000_000
MOST_EVENTS = 100_000_000
MOST_CODES = 500_000
MOST_CATEGORIES = 100_000


def check_limit(found: int, most: int, what: str, way_out: str) -> None:
    """Refuse `found` of `what` if that is over `most`."""
    if found > most:
        raise ValueError(f"Found over {most:,} {what}, which is the limit. {way_out}")
