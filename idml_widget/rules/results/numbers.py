"""Numbers in words. Sentences, tables and charts all round here, and so never disagree."""

import math


def percent(share: float) -> str:
    """A small share is never rounded to zero."""
    return f"{share:.1%}" if abs(share) >= 0.01 or share == 0 else f"{_digits(100 * share, 2)}%"


def points(change: float) -> str:
    """A change of a share, in percentage points."""
    return f"{'−' if change < 0 else '+'}{percent(abs(change))[:-1]}"


def times(ratio: float) -> str:
    """Three significant digits, or two below 1."""
    if not math.isfinite(ratio):
        return "∞" if ratio > 0 else "–"
    return _digits(ratio, 3 if abs(ratio) >= 1 else 2)


def score(fitness: float) -> str:
    """Three significant digits, unless it is next to nothing."""
    if 0 < fitness < 1e-5:
        return "< 0.00001"
    return _digits(fitness, 3) if math.isfinite(fitness) else "–"


def chance(p: float) -> str:
    """What follows "p"."""
    return "< 0.001" if p < 0.001 else f"= {p:.{3 if p < 0.1 else 2}f}"


def _digits(value: float, significant: int) -> str:
    if value == 0:
        return "0"
    rounded = float(f"{value:.{significant}g}")
    return f"{value:,.{max(0, significant - 1 - math.floor(math.log10(abs(rounded))))}f}"
