"""The chance that a summary says nothing false, from its probability and its grounding."""

import json
import math
import re
from pathlib import Path
from typing import NamedTuple

from codesum.errors import CodesumError
from codesum.languages.base import Function
from codesum.summarizers.base import Draft, Request
from codesum.summarizers.evidence import contradicts, features, is_degenerate, name_stems
from codesum.summarizers.folder import CALIBRATION, shipped
from codesum.summarizers.grounding import content_stems


def candidates(request: Request, draft: Draft) -> list[Draft]:
    """Return a draft, then its shorter forms that lose no word of the name and end in a noun."""
    needed = name_stems(request).intersection(content_stems(draft.text))
    return [draft] + [
        short
        for short in (Draft(*fields) for fields in draft.shorter)
        if needed.issubset(content_stems(short.text))
        and len(short.text.split()) > (1 if request.subject else 2)
        and content_stems(short.text.split()[-1])
        and re.match(r"[ ,;]", draft.text[len(short.text) - 1 :])
        and not is_degenerate(short)
    ]


class Calibration(NamedTuple):
    """A logistic regression over the features, and the default of `--min-confidence`."""

    bias: float
    weights: dict[str, float]
    threshold: float = 0.0  # Descriptions have none of their own.

    @classmethod
    def of(cls, kind: str, folder: Path) -> Calibration:
        """Return a model's calibration for an architecture's summaries, or for descriptions.

        A folder with a critic has its own; other models share those that ship.
        """
        path = next(folder.glob(CALIBRATION), shipped(CALIBRATION))
        try:
            found = cls(**json.loads(path.read_bytes())[kind])
            # A trial finds an unknown feature now, before the model has run.
            found.confidence(Request(Function("go", "", "")), Draft("Try it.", 0, 1))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise CodesumError(f"{path}: damaged ({error!r})") from error
        return found

    def confidence(self, request: Request, draft: Draft) -> float:
        """Return a number from 0 to 1."""
        if is_degenerate(draft) or contradicts(draft.text, request):
            return 0.0
        evidence = features(request, draft)
        odds = self.bias + sum(weight * evidence[name] for name, weight in self.weights.items())
        return round((1 + math.tanh(odds / 2)) / 2, 3)

    def choose(self, request: Request, draft: Draft, threshold: float) -> tuple[str, float]:
        """Return the longest form of a draft that reaches a threshold, or else all of it."""
        whole = draft.text, self.confidence(request, draft)
        if whole[1] >= threshold:
            return whole
        shorter = candidates(request, draft)[1:]
        scored = ((each.text, self.confidence(request, each)) for each in shorter)
        return next((each for each in scored if each[1] >= threshold), whole)
