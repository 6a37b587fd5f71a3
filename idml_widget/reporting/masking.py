"""Keeping small counts out of a report, also where they could be worked out from other figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Masking:
    """Counts from 1 up to, but not including, `least` are masked."""

    least: int

    def hides(self, *counts: float) -> bool:
        return any(0 < round(count) < self.least for count in counts)

    def count(self, count: float) -> str:
        return f"<{self.least}" if self.hides(count) else f"{count:,.0f}"

    def total(self, *parts: int) -> str:
        """A sum, made rough if it would give away a masked part."""
        whole, step = sum(parts), 10 * max(self.least - 1, 1)
        if not self.hides(*parts):
            return self.count(whole)
        return f"about {round(whole / step) * step:,}" if whole >= step else f"under {step:,}"
