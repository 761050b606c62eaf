"""What a model can be expected to do, from images that were held out while it was fitted."""

import math
from dataclasses import dataclass

from facesub.core.arrays import wilson
from facesub.core.formats import Storable

_Z = 1.96
_FEW_STRANGERS = 15


@dataclass(frozen=True)
class Forecast(Storable):
    """Counts of held-out images under `limit`, the threshold that they suggest for letting in the share `aim`.

    Of the `known` images of enrolled subjects, `matched` had the right best match, `named` were also within the limit,
    and `rejected` were beyond it. Of the `strangers`, images of so many `people`, `admitted` were within it.
    `obstacle` says why the limit is not sound, and is empty if it is. The usual mismatches are medians.
    """

    stored_as = "forecast"

    aim: float
    limit: float | None
    obstacle: str
    known: int
    matched: int
    named: int
    rejected: int
    strangers: int
    admitted: int
    people: int
    usual_known: float | None
    usual_stranger: float | None

    @property
    def threshold(self) -> float | None:
        return None if self.obstacle else self.limit

    @property
    def scale(self) -> str:
        """How to read a mismatch."""
        usual = {"known faces": self.usual_known, "strangers": self.usual_stranger}
        measured = [f"about {value:.2f} for {whom}" for whom, value in usual.items() if value is not None]
        here = f" Here it is {' and '.join(measured)}." if measured else ""
        return f"A mismatch of 0 is a perfect likeness, and 1 is none.{here}"

    def __str__(self) -> str:
        if self.threshold is not None:
            opening = f"A face whose mismatch is above {self.threshold:g} will be called unknown. On held-out images:"
            return "\n".join([self.scale, opening, *self._under_limit()])
        lines = ["No threshold is set, so every face will be named, a stranger's too.", self.obstacle, self.scale]
        if self.known:
            lines.append(f"On held-out images, known faces named: {_share(self.matched, self.known)}.")
        if self.limit is not None:
            lines += [f"With 'identify --threshold {self.limit:g}' instead:", *self._under_limit()]
        return "\n".join(lines)

    def _under_limit(self) -> list[str]:
        known = "not measured"
        if self.known:
            misnamed = self.known - self.named - self.rejected
            known = f"{_share(self.named, self.known)}; {self.rejected:,} called unknown, {misnamed:,} misnamed"
        expected = max(self.aim, 1 / (self.strangers + 1))  # so many images can vouch for no less
        caveat = f"The threshold was chosen on these strangers, so of new ones expect up to about {100 * expected:.2g}%"
        if self.people < _FEW_STRANGERS:
            caveat += f", and perhaps far more, since they are only {self.people} people"
        strangers = _share(self.admitted, self.strangers)
        return [f"  Known faces named: {known}", f"  Strangers let in:  {strangers}", f"{caveat}."]


def _share(part: int, whole: int) -> str:
    """With Wilson's 95% interval."""
    low, high = wilson(part / whole, whole, _Z)
    return f"{part:,} of {whole:,} ({part / whole:.1%}, likely {math.floor(100 * low)} to {math.ceil(100 * high)}%)"
