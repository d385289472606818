"""Fit `confidence` to labelled summaries.

python train/calibrate.py sample MODEL COUNT REPOSITORY... > samples.jsonl
python train/calibrate.py fit|rescale MODEL labelled.jsonl

MODEL is esale, editsum, retrieve, or descriptions for Esale's parameters, results and exceptions.
`sample` draws real gaps evenly from repositories, and gives a row for each form of each draft in
the order that `annotate` tries them: with prototypes and then without, longest first.
A row's `true` comes from verdicts.tsv. Where it is null, set it by whether the summary says nothing
false about the code.

`fit` rewrites the model's entry in models/confidence.json, for models that have no critic.
`rescale` corrects the one in models/esale, which was fitted on the training repositories.
"""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from random import Random

import numpy as np
from verdicts import fillable, read_verdicts, sentence, verdict

from codesum.languages import family
from codesum.sections.signatures import signature
from codesum.summarizers.base import Request
from codesum.summarizers.confidence import Calibration, candidates
from codesum.summarizers.engine import Engine
from codesum.summarizers.evidence import features, is_degenerate
from codesum.summarizers.folder import CALIBRATION, shipped
from codesum.training.mining import fraction

PRECISION = 0.95
SPARE_ERRORS = 1.645  # A one-sided 95% bound.
RIDGE = 1.0
FEWEST_WRITTEN = 20
PROBABILITIES = ("mean_log_prob", "log_prob", "weakest_token")


def sample(model: str, count: int, folders: list[Path]) -> None:
    engine, verdicts = Engine("esale" if model == "descriptions" else model), read_verdicts()
    for folder in folders:
        gaps, context = fillable(folder)
        if model in ("editsum", "retrieve") and not context.indexes:
            continue
        gaps = sorted(gaps, key=lambda gap: fraction(gap.code))[: count // len(folders)]
        requests = engine.requests(gaps, context.indexes)
        if model == "esale":
            requests += [Request(request.function) for request in requests if request.prototypes]
        if model == "descriptions":
            requests = [
                Request(gap, subject=Random(gap.code).choice(entries).subject)
                for gap in gaps
                if (entries := [e for e in signature(gap) or () if e.type != "void"])
            ]
        drafted = zip(requests, engine.drafts(requests), strict=True)
        for request, draft in ((r, form) for r, whole in drafted for form in candidates(r, whole)):
            function = request.function
            row = {
                "repository": folder.name,
                "gap": f"{folder.name} {gaps.index(function)}",
                "language": family(function.language),
                "name": function.qualified_name,
                "code": function.code,
                "subject": request.subject,
                "summary": sentence(request, draft),
                "degenerate": is_degenerate(draft),
                "true": verdict(verdicts, request, draft),
                "features": features(request, draft),
            }
            print(json.dumps(row))


def chance(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def logistic(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return ridge-penalised weights by Newton's method; the first input is the constant."""
    weights, penalty = np.zeros(inputs.shape[1]), RIDGE * np.eye(inputs.shape[1])
    penalty[0, 0] = 0
    for _ in range(30):
        chances = chance(inputs @ weights)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + penalty
        weights -= np.linalg.solve(curvature, inputs.T @ (chances - labels) + penalty @ weights)
    return weights


def inputs_of(rows: list[dict], names: Iterable[str]) -> np.ndarray:
    return np.array([[1, *(row["features"][name] for name in names)] for row in rows])


def fit(rows: list[dict], labels: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return features, their weights, and each row's chance by a fit without its repository."""
    names = [name for name in rows[0]["features"] if name != "doubt"]
    while True:
        inputs = inputs_of(rows, names)
        weighted = zip(names, logistic(inputs, labels)[1:], strict=True)
        # These overlap with others, so a fit can come to reward a less likely sentence.
        perverse = [name for name, weight in weighted if name in PROBABILITIES and weight < 0]
        if not perverse:
            break
        names.remove(perverse[0])
    repositories, chances = np.array([row["repository"] for row in rows]), np.zeros(len(rows))
    for repository in set(repositories):
        held = repositories == repository
        chances[held] = chance(inputs[held] @ logistic(inputs[~held], labels[~held]))
    return names, logistic(inputs, labels), chances


def rescale(
    rows: list[dict], labels: np.ndarray, old: Calibration
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the same as `fit`, having only shifted and scaled a calibration's log-odds."""
    inputs, weights = inputs_of(rows, old.weights), np.array([old.bias, *old.weights.values()])
    shift, scale = logistic(np.stack([inputs[:, 0], inputs @ weights], axis=1), labels)
    weights *= scale
    weights[0] += shift
    return list(old.weights), weights, chance(inputs @ weights)


def lowest_safe(gaps: np.ndarray, total: int, labels: np.ndarray, chances: np.ndarray) -> float:
    """Return the lowest threshold at which enough of what is written is true."""
    threshold = PRECISION
    for level in np.arange(99, -1, -1) / 100:
        passing = np.flatnonzero(chances >= level)
        written = passing[np.unique(gaps[passing], return_index=True)[1]]
        if len(written) >= FEWEST_WRITTEN:
            true, error = labels[written].mean(), labels[written].std() / len(written) ** 0.5
            threshold = level if true - SPARE_ERRORS * error >= PRECISION else threshold
            print(f"at {level:.2f}: {len(written) / total:.1%} of gaps written, {true:.1%} true")
    return float(threshold)


def update(command: str, model: str, labelled: Path) -> None:
    rows = list(map(json.loads, labelled.read_text().splitlines()))
    total, rows = len({row["gap"] for row in rows}), [row for row in rows if not row["degenerate"]]
    labels, path = np.array([int(row["true"]) for row in rows]), shipped(CALIBRATION)
    if command == "rescale":
        path = shipped("esale") / CALIBRATION
        names, weights, chances = rescale(rows, labels, Calibration.of(model, path.parent))
    else:
        names, weights, chances = fit(rows, labels)
    bias, *rest = np.round(weights, 3).tolist()
    fitted = {"bias": bias, "weights": dict(zip(names, rest, strict=True))}
    threshold = lowest_safe(np.array([row["gap"] for row in rows]), total, labels, chances)
    if model != "descriptions":
        fitted["threshold"] = threshold
    table = json.loads(path.read_bytes()) | {model: fitted}
    path.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    if sys.argv[1] == "sample":
        sample(sys.argv[2], int(sys.argv[3]), list(map(Path, sys.argv[4:])))
    else:
        update(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
