"""From functions to worded summaries with a confidence, by whichever model was chosen."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from codesum.errors import CodesumError
from codesum.languages import family
from codesum.languages.base import Function
from codesum.languages.sentences import as_sentence
from codesum.repository.cache import Cache, digest, stamp
from codesum.retrieval.prototypes import Index, nearest, relevant
from codesum.summarizers.base import Draft, Request, Summarizer
from codesum.summarizers.confidence import Calibration
from codesum.summarizers.folder import ARCHITECTURES, INDEX, Design, read_design, shipped
from codesum.summarizers.wording import Mood, worded
from codesum.terminal import Advance

MODELS = (*ARCHITECTURES, "retrieve")
_ALTERNATIVES = 6


class NothingToRetrieveError(CodesumError):
    """A model that needs a prototype was given no index."""


class Summary(NamedTuple):
    """A sentence as it would be written, and the estimated chance that it says nothing false."""

    text: str
    confidence: float


class Engine:
    """Loads its model only when some summary is not in the cache."""

    def __init__(
        self,
        model: str = "esale",
        index: Path | None = None,
        device: str = "auto",
        beam: int | None = None,
        use_cache: bool = True,
        threshold: float = -1.0,  # Negative: the model's own.
    ) -> None:
        self._folder = shipped(model) if model in MODELS else Path(model).resolve()
        if model not in MODELS and not self._folder.is_dir():
            raise CodesumError(f"no model {model!r}; use {', '.join(MODELS)} or a model folder")
        design = Design("retrieve") if model == "retrieve" else read_design(self._folder)
        self._design = design._replace(beam=beam or design.beam)
        self._index = index or next(self._folder.glob(INDEX), None)
        self._name, self._device, self._use_cache = model, device, use_cache
        self._cache = Cache("summaries", use_cache and model != "retrieve")
        self._calibration = Calibration.of(design.arch, self._folder)
        # A sentence below this is shortened, if that makes it reach it.
        self.threshold = threshold if threshold >= 0 else self._calibration.threshold
        self.describes = design.arch == "esale" and design.decoder == "shared"

    @cached_property
    def _lasting_indexes(self) -> list[Index]:
        if self._index is None:
            return []
        from codesum.retrieval.store import open_index

        return [open_index(self._index)]

    @cached_property
    def _summarizer(self) -> Summarizer:
        if self._design.arch == "retrieve":
            from codesum.summarizers.retrieve import Retrieve

            return Retrieve()
        if self._design.arch == "editsum":
            from codesum.summarizers.base import require_torch

            require_torch("EditSum")
            from codesum.summarizers.editsum import load_editsum

            return load_editsum(self._folder, self._design, self._device)
        from codesum.summarizers.esale import load_esale

        return load_esale(self._folder, self._design, self._device)

    @cached_property
    def _fallback(self) -> Engine:
        """What makes a second try. Learning people's docs leaves a model unsure of plain ones."""
        usual = shipped("esale")
        if self._folder == usual or self._design.backbone != read_design(usual).backbone:
            return self
        beam = self._design.beam
        return Engine("esale", None, self._device, beam, self._use_cache, self.threshold)

    @cached_property
    def _description_calibration(self) -> Calibration:
        return Calibration.of("descriptions", self._folder)

    @cached_property
    def _model_key(self) -> bytes:
        files = [*self._folder.glob("*.*"), *Path(__file__).parent.glob("*.py")]
        return digest(stamp(files), repr(self._design), self._device)

    def _key(self, request: Request) -> bytes:
        shown = [(request.function, request.subject, 0.0), *request.prototypes]
        parts = ((f.language, f.name, f.scope, f.code, *rest) for f, *rest in shown)
        return digest(self._model_key, *map(repr, parts))

    def requests(
        self,
        functions: Sequence[Function],
        indexes: Mapping[str, Index],
        unseen: bool = False,
        hidden: Container[str] = (),
    ) -> list[Request]:
        """Find each function's prototypes, in its language's index and in any lasting one."""
        if functions and self._design.arch != "esale" and not (indexes or self._index):
            raise NothingToRetrieveError(
                f"{self._design.arch} starts from a documented function, and there is none to "
                "retrieve; build an index with `codesum index` and pass --index"
            )
        requests = []
        for function in functions:
            own = filter(None, [indexes.get(family(function.language))])
            found = nearest(function, [*own, *self._lasting_indexes], unseen, hidden)
            shown = relevant(found) if self._design.arch == "esale" else found
            requests.append(Request(function, shown))
        return requests

    def drafts(self, requests: Sequence[Request], advance: Advance | None = None) -> list[Draft]:
        """Return the model's draft for each request."""
        keys = [self._key(request) for request in requests]
        known = {key: Draft(*value) for key, value in self._cache.get(keys).items()}
        missing = {key: r for key, r in zip(keys, requests, strict=True) if key not in known}
        advance = advance or (lambda amount=1, detail="": None)
        advance(len(requests) - len(missing))
        fresh, order = {}, list(missing)
        try:
            for position, draft in self._summarizer.drafts([*missing.values()]) if missing else ():
                fresh[order[position]] = draft
                advance()
        finally:
            self._cache.put(fresh)
        known |= fresh
        return [known[key] for key in keys]

    def summarize(
        self,
        functions: Sequence[Function],
        indexes: Mapping[str, Index] | None = None,
        moods: Mapping[str, Mood | None] | None = None,
        advance: Advance | None = None,
        unseen: bool = False,
        hidden: Container[str] = (),
        is_fit: Callable[[Function, Summary], bool] = lambda function, summary: True,
    ) -> list[Summary]:
        """Summarize functions, given their project's indexes and moods by language.

        Where a summary is not fit, Esale tries again without prototypes.
        """
        requests = self.requests(functions, indexes or {}, unseen, hidden)
        summaries = self._summaries(requests, moods or {}, advance)
        unfit = [
            number
            for number, (function, prototypes, _) in enumerate(requests)
            if self._design.arch == "esale"
            and not is_fit(function, summaries[number])
            and (prototypes or self._fallback is not self)
        ]
        plain = self._fallback._summaries([Request(functions[n]) for n in unfit], moods or {})
        for number, summary in zip(unfit, plain, strict=True):
            if is_fit(functions[number], summary):
                summaries[number] = summary
        return summaries

    def _summaries(
        self,
        requests: Sequence[Request],
        moods: Mapping[str, Mood | None],
        advance: Advance | None = None,
    ) -> list[Summary]:
        pairs = zip(requests, self.drafts(requests, advance), strict=True)
        return [self._summary(request, draft, moods) for request, draft in pairs]

    def _summary(self, request: Request, draft: Draft, moods: Mapping[str, Mood | None]) -> Summary:
        text, confidence = self._calibration.choose(request, draft, self.threshold)
        mood = moods.get(family(request.function.language))
        return Summary(worded(text, request.function, mood), confidence)

    def describe(self, subjects: Sequence[tuple[Function, str]]) -> list[Summary]:
        """Describe parameters, results and exceptions, each given with its function."""
        requests = [Request(function, subject=subject) for function, subject in subjects]
        choose = partial(self._description_calibration.choose, threshold=self.threshold)
        chosen = map(choose, requests, self.drafts(requests), strict=True)
        found = [Summary(as_sentence(text), confidence) for text, confidence in chosen]
        doubtful = [n for n, each in enumerate(found) if each.confidence < self.threshold]
        if doubtful and self._fallback is not self:
            again = self._fallback.describe([subjects[number] for number in doubtful])
            for number, other in zip(doubtful, again, strict=True):
                found[number] = max(found[number], other, key=lambda each: each.confidence)
        return found

    @cached_property
    def _wider(self) -> Engine:
        beam = max(self._design.beam, _ALTERNATIVES)
        return Engine(self._name, self._index, self._device, beam, use_cache=False)

    def alternatives(
        self, function: Function, indexes: Mapping[str, Index], moods: Mapping[str, Mood | None]
    ) -> list[Summary]:
        """Return several summaries of one function, most confident first."""
        (request,) = self.requests([function], indexes)
        (best,) = self._wider.drafts([request])
        drafts = [best, *(Draft(*fields) for fields in best.others)]
        distinct = {s.text: s for s in (self._summary(request, d, moods) for d in drafts[::-1])}
        return sorted(distinct.values(), key=lambda summary: -summary.confidence)
