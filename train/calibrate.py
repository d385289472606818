"""Fit `confidence` to labelled summaries.

python train/calibrate.py sample MODEL COUNT REPOSITORY... > samples.jsonl
python train/calibrate.py fit MODEL labelled.jsonl

MODEL is esale, editsum, retrieve, or descriptions for Esale's parameters, results and exceptions.
`sample` draws real gaps evenly from repositories, and gives a row for each form of each draft in
the order that `annotate` tries them: with prototypes and then without, longest first.
Add `"true": true` or `false` to each row, by whether the summary says nothing false about
the code; `fit` then rewrites the model's entry in models/confidence.json.
"""

import json
import sys
from pathlib import Path
from random import Random

import numpy as np

from codesum.annotating.context import Context
from codesum.languages import family
from codesum.repository.selection import Selection
from codesum.sections.signatures import signature
from codesum.summarizers.base import Request
from codesum.summarizers.confidence import Calibration, candidates, features, is_degenerate
from codesum.summarizers.engine import Engine
from codesum.summarizers.folder import shipped
from codesum.summarizers.wording import worded
from codesum.training.mining import fraction

PRECISION = 0.95
RIDGE = 1.0
FEWEST_WRITTEN = 20
PROBABILITIES = ("mean_log_prob", "log_prob", "weakest_token")


def sample(model: str, count: int, folders: list[Path]) -> None:
    engine, calibration = (
        Engine("esale" if model == "descriptions" else model),
        Calibration.of(model),
    )
    for folder in folders:
        selection = Selection([folder])
        reports = selection.reports(selection.projects()[0], for_editing=True)
        context = Context(report.file for report in reports)
        if model in ("editsum", "retrieve") and not context.indexes:
            continue
        gaps = [
            gap
            for report in reports
            for gap in report.gaps
            if not gap.hold and not context.hierarchy.documenting_base(gap, report.file.outline)
        ]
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
                "summary": draft.text if request.subject else worded(draft.text, function),
                "degenerate": is_degenerate(draft),
                "confidence": calibration.confidence(request, draft),
                "features": features(request, draft),
            }
            print(json.dumps(row))


def logistic(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return ridge-penalised weights by Newton's method; the first input is the constant."""
    weights, penalty = np.zeros(inputs.shape[1]), RIDGE * np.eye(inputs.shape[1])
    penalty[0, 0] = 0
    for _ in range(30):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * chance * (1 - chance)) @ inputs + penalty
        weights -= np.linalg.solve(curvature, inputs.T @ (chance - labels) + penalty @ weights)
    return weights


def fit(model: str, labelled: Path) -> None:
    rows = [
        row for row in map(json.loads, labelled.read_text().splitlines()) if not row["degenerate"]
    ]
    names, labels = list(rows[0]["features"]), np.array([row["true"] for row in rows], float)
    while True:
        inputs = np.array([[1, *(row["features"][name] for name in names)] for row in rows])
        weighted = zip(names, logistic(inputs, labels)[1:], strict=True)
        # These overlap with others, so a fit can come to reward a less likely sentence.
        perverse = [name for name, weight in weighted if name in PROBABILITIES and weight < 0]
        if not perverse:
            break
        names.remove(perverse[0])
    # The threshold is chosen on each repository's scores from a fit that left it out.
    repositories, chances = np.array([row["repository"] for row in rows]), np.zeros(len(rows))
    for repository in set(repositories):
        held = repositories == repository
        chances[held] = 1 / (1 + np.exp(-inputs[held] @ logistic(inputs[~held], labels[~held])))
    gaps, threshold = np.array([row["gap"] for row in rows]), PRECISION
    for level in np.arange(99, -1, -1) / 100:
        passing = np.flatnonzero(chances >= level)
        written = passing[np.unique(gaps[passing], return_index=True)[1]]
        if len(written) >= FEWEST_WRITTEN:
            true, share = labels[written].mean(), len(written) / len(set(gaps))
            error = labels[written].std() / len(written) ** 0.5
            threshold = level if true - 2 * error >= PRECISION else threshold
            print(f"at {level:.2f}: {share:.1%} of gaps written, {true:.1%} true")
    bias, *weights = np.round(logistic(inputs, labels), 3).tolist()
    fitted = {"bias": bias, "weights": dict(zip(names, weights, strict=True))}
    if model != "descriptions":
        fitted["threshold"] = round(float(threshold), 2)
    path = shipped("confidence.json")
    table = json.loads(path.read_bytes()) | {model: fitted}
    path.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    if sys.argv[1] == "sample":
        sample(sys.argv[2], int(sys.argv[3]), list(map(Path, sys.argv[4:])))
    else:
        fit(sys.argv[2], Path(sys.argv[3]))
