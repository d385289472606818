"""One `codesum train`, from sources to a model folder and its scores."""

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from filelock import FileLock, Timeout

from codesum.errors import CodesumError
from codesum.summarizers.devices import fast_dtype, load_weights, torch_device
from codesum.summarizers.engine import MODELS
from codesum.summarizers.folder import (
    CALIBRATION,
    CRITIC,
    INDEX,
    MANIFEST,
    VOCABULARY,
    WEIGHTS,
    Design,
    read_design,
    write_design,
)
from codesum.summarizers.wording import named, worded
from codesum.terminal import note, plural, print_table
from codesum.training import metrics
from codesum.training.checkpoint import CHECKPOINT, State
from codesum.training.corpus import Corpus
from codesum.training.loop import Course, Loop
from codesum.training.recipe import Recipe, Schedule
from codesum.training.rows import pairs_from

_LOCK = ".lock"


def recipe_of(state: State) -> Recipe:
    """Return the recipe that a run began with."""
    design, schedule = state.recipe
    found = Schedule(**schedule)  # type: ignore[arg-type]
    return Recipe(Design(**design), found._replace(tasks=tuple(found.tasks)))  # type: ignore[arg-type]


def check_resumable(state: State, asked: Recipe | None, max_minutes: float | None) -> None:
    """Refuse options that a resumed run would ignore, or that would end it at once."""
    design, schedule = recipe_of(state)
    if asked and asked != (design, schedule._replace(max_minutes=asked.schedule.max_minutes)):
        raise CodesumError(
            "a run keeps the recipe that it began with; resume without --config and --backbone, "
            "or start again with --overwrite"
        )
    if max_minutes and max_minutes != schedule.max_minutes and 60 * max_minutes <= state.seconds:
        raise CodesumError(
            f"--max-minutes counts the whole run, which has used {state.seconds / 60:.3g} already"
        )


def check_output(folder: Path, overwrite: bool) -> None:
    """Refuse a folder whose contents a new run would destroy unasked."""
    if not folder.exists() or not any(path.name != _LOCK for path in folder.iterdir()):
        return
    try:
        read_design(folder)
    except CodesumError as error:
        message = f"{folder} is not empty and holds no model; choose another folder"
        raise CodesumError(message) from error
    if not overwrite:
        resume = "--resume to continue, " if (folder / CHECKPOINT).exists() else ""
        raise CodesumError(
            f"{folder} already holds a model; pass {resume}--overwrite to replace it"
        )


def _accelerator(dtype: torch.dtype, device: torch.device) -> Accelerator:
    # Esale's phases and tasks each leave some weights without a gradient.
    parallel = DistributedDataParallelKwargs(find_unused_parameters=True)
    precision = {torch.bfloat16: "bf16", torch.float16: "fp16"}.get(dtype, "no")
    return Accelerator(
        mixed_precision=precision, cpu=device.type == "cpu", kwargs_handlers=[parallel]
    )


def _course(recipe: Recipe, corpus: Corpus, dtype: torch.dtype, processes: int) -> Course:
    torch.manual_seed(recipe.schedule.seed)
    if recipe.design.arch == "editsum":
        from codesum.training.editsum_course import EditSumCourse

        return EditSumCourse(recipe, corpus, processes)
    from codesum.training.esale_course import EsaleCourse

    return EsaleCourse(recipe, corpus, dtype, processes)


def _scores(
    course: Course, corpus: Corpus, numbers: Sequence[int], accelerator: Accelerator
) -> dict[str, float]:
    requests = [course.request(number) for number in numbers]
    course.network.eval()
    with torch.compiler.set_stance("force_eager"), accelerator.autocast():
        drafts = dict(course.summarizer().drafts(requests))
    rows = [
        metrics.Row(
            function.language, worded(drafts[i].text, function), named(corpus[n].summary, function)
        )
        for i, (n, (function, *_)) in enumerate(zip(numbers, requests, strict=True))
    ]
    return metrics.by_language(rows)["mean"]


def train(
    sources: Sequence[Path], folder: Path, recipe: Recipe, resumed: State | None, device_name: str
) -> bool:
    """Train into a folder. Return False if the run was interrupted."""
    device = torch_device(device_name)
    dtype = fast_dtype(device)
    accelerator = _accelerator(dtype, device)
    main, processes = accelerator.is_main_process, accelerator.num_processes
    with ExitStack() as stack:
        stack.callback(accelerator.end_training)
        corpus = Corpus(pairs_from(sources), stack.enter_context(tempfile.TemporaryFile()))
        state = resumed or State([part._asdict() for part in recipe], corpus.digest, processes)
        if (state.corpus_digest, state.processes) != (corpus.digest, processes):
            raise CodesumError(
                "--resume needs the sources, source names and process count that the run began with"
            )
        course = _course(recipe, corpus, dtype, processes)
        validation = corpus.validation_sample(recipe.schedule.validation_rows)
        loop = Loop(course, recipe.schedule, accelerator, validation, folder, state)
        accelerator.wait_for_everyone()
        if main:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / _LOCK, blocking=False))
            except Timeout as error:
                raise CodesumError(f"{folder}: another run is training into it") from error
            note(
                f"{'Continuing' if recipe.schedule.start else 'Training a fresh'} "
                f"{recipe.design.arch} on {plural(len(corpus.train), 'pair')}; "
                f"{len(corpus.valid)} held out ({corpus.split_by}); {accelerator.device}"
                + (f"; resuming at step {state.step}." if resumed else ".")
            )
        if not resumed:
            scores = _scores(course, corpus, validation, accelerator) if main else {}
            if main and not (folder / MANIFEST).exists():
                write_design(folder, recipe.design)
            # New weights replace the old in one step, so a model continued in place is never lost.
            state.scores_before = {"validation loss": loop.validate(), **scores}
            if main:
                _complete_folder(folder, recipe.design, course)
            loop.checkpoint()
        if not loop.run():
            return False
        if main:
            load_weights(course.network, folder / WEIGHTS)
            scores = _scores(course, corpus, validation, accelerator)
            (folder / CHECKPOINT).unlink()
            (folder / _LOCK).unlink(missing_ok=True)
            _report(state, {"validation loss": state.best_loss, **scores}, len(validation))
            # Alone, such a name would choose the model that ships.
            name = f"./{folder}" if str(folder) in MODELS else str(folder)
            note(f"Wrote {folder}. Use it with: codesum annotate --model {shlex.quote(name)}")
    return True


def _complete_folder(folder: Path, design: Design, course: Course) -> None:
    """Put the rest of a model beside its weights, in place of an earlier one's."""
    write_design(folder, design)
    for name in (CHECKPOINT, VOCABULARY, CRITIC, CALIBRATION):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / INDEX, ignore_errors=True)
    course.save_extras(folder)


def _report(state: State, after: dict[str, float], rows: int) -> None:
    before = state.scores_before or {}
    if state.best_loss == before["validation loss"]:
        note("Training never lowered the validation loss, so the starting weights were kept.")
    print_table(
        (plural(rows, "held-out pair"), "before", "after"),
        [(name, f"{before[name]:.2f}", f"{after[name]:.2f}") for name in after],
    )
