from functools import lru_cache
from typing import Annotated

from typer import Exit, Option

from codesum.cli import options
from codesum.sections.entries import StyleName


def annotate(
    paths: options.Paths = None,
    diff: Annotated[bool, Option("--diff", help="Write nothing; print a patch.")] = False,
    interactive: Annotated[
        bool, Option("--interactive", help="Decide on each comment, doubtful ones too.")
    ] = False,
    min_confidence: Annotated[
        float | None,
        Option(min=0, max=1, help="Withhold summaries below this.", show_default="the model's"),
    ] = None,
    style: Annotated[
        StyleName | None,
        Option(
            help="Follow the project's docs, or write a summary alone, or sections too.",
            show_default="auto",
        ),
    ] = None,
    include_runtime_docs: Annotated[
        bool,
        Option("--include-runtime-docs", help="Also write docstrings that frameworks display."),
    ] = False,
    model: options.ModelOption = None,
    index: options.IndexOption = None,
    beam: options.BeamOption = None,
    device: options.DeviceOption = "auto",
    staged: options.StagedOption = False,
    since: options.SinceOption = None,
    hook: options.HookOption = False,
    include_private: options.PrivateOption = False,
    exclude: options.ExcludeOption = None,
    no_cache: options.NoCacheOption = False,
) -> None:
    """Write the missing doc comments in place."""
    from codesum.annotating.annotator import Annotator, Choices, patch_base
    from codesum.annotating.tally import Tally
    from codesum.repository.selection import Selection
    from codesum.summarizers.engine import MODELS, Engine, NothingToRetrieveError
    from codesum.terminal import note

    selection = Selection(paths, staged, since, hook, include_private, exclude, not no_cache)
    review = None
    if interactive:
        from codesum.annotating.review import Review

        review = Review()
    projects, tally = selection.projects(), Tally()
    choices = Choices(patch_base(projects) if diff else None, style, include_runtime_docs, review)
    engines = lru_cache(maxsize=1)(Engine)  # A monorepo's packages mostly share one.
    try:
        for project in projects:
            configured = project.settings.model
            name = model or (configured if configured in MODELS else str(project.root / configured))
            threshold = (
                project.settings.min_confidence if min_confidence is None else min_confidence
            )
            engine = engines(name, index, device, beam, not no_cache, threshold)
            reports = selection.resolved(project).reports(project, for_editing=True)
            try:
                Annotator(project, choices, tally).run(reports, engine)
            except NothingToRetrieveError as error:
                tally.fail(project.root, str(error))
    except KeyboardInterrupt:
        note("Interrupted. Finished files are kept; run again for the rest.")
        tally.close(diff)
        raise Exit(130) from None
    tally.close(diff)
    raise Exit(2 if tally.failed else 0)
