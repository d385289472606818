"""Batched beam search, for every model and runtime. A width of one is greedy decoding."""

import math
from collections.abc import Callable, Iterator, Sequence

from codesum.summarizers.base import Generated, State, Turn

# For each row, the log-probabilities and the ids of its likeliest next tokens, and its state.
Choices = tuple[list[list[float]], list[list[int]], Sequence[State]]
# Given rows of the last step to continue and a token for each, returns their choices.
Step = Callable[[list[int], list[int]], Choices]
# Even greedy decoding looks at this many choices, to learn where a sentence could have ended.
MIN_CHOICES = 4
_RIVAL_LOG_PROB = -3.0


def beam_search(first: Choices, step: Step, end: int, width: int, limit: int) -> list[Generated]:
    """Return each example's best text by mean log-probability, given its first choices."""

    def step_if_any(rows: list[int], tokens: list[int]) -> Choices:
        return step(rows, tokens) if rows else ([], [], [])

    found = dict(rolling_search(first, step_if_any, end, width, limit))
    return [found[example] for example in sorted(found)]


def rolling_search(
    first: Choices, step: Step, end: int, width: int, limit: int
) -> Iterator[tuple[int, Generated]]:
    """Yield each example's number and best text as it ends.

    After the rows it was asked for, if any, `step` may return the first choices of new examples.
    """
    log_probs, tokens, states = first
    live: list[tuple[int, Generated]] = []
    done: list[list[Generated]] = []
    while tokens:
        while len(live) < len(tokens):
            live.append((len(done), Generated([], 0.0, False)))
            done.append([])
        options: dict[int, list[tuple[float, int, int]]] = {}
        for row, (example, text) in enumerate(live):
            options.setdefault(example, []).extend(
                (text.log_prob + log_prob, row, token)
                for log_prob, token in zip(log_probs[row], tokens[row], strict=True)
            )
        parents, live, rows = live, [], []
        for example, ranked in options.items():
            for score, row, token in sorted(ranked, reverse=True)[: width - len(done[example])]:
                ids, so_far, _, _, turns = parents[row][1]
                choices = zip(log_probs[row], tokens[row], strict=True)
                rivals = [t for chance, t in choices if chance > _RIVAL_LOG_PROB and t != token]
                scatter = 1 - sum(map(math.exp, log_probs[row][:MIN_CHOICES]))
                turns = [*turns, Turn(score - so_far, rivals, scatter, states[row])]
                ids = ids if token == end else [*ids, token]
                text = Generated(ids, score, token == end, turns=turns)
                if text.finished or len(text.ids) > limit:
                    done[example].append(text)
                else:
                    live.append((example, text))
                    rows.append(row)
            if not live or live[-1][0] != example:
                best, *others = sorted(done[example], key=_rank)
                yield example, best._replace(others=others)
        log_probs, tokens, states = step(rows, [text.ids[-1] for _, text in live])


def _rank(text: Generated) -> tuple[bool, float]:
    return not text.finished, -text.log_prob / (len(text.ids) + 1)
