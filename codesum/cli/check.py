from typing import Annotated, Literal

from typer import Exit, Option

from codesum.cli import options

Format = Literal["text", "json", "github", "sarif"]


def check(
    paths: options.Paths = None,
    output_format: Annotated[Format, Option(help="How to print the findings.")] = "text",
    fail_under: Annotated[
        float | None,
        Option(min=0, max=100, metavar="PCT", help="Fail on low coverage, not on every gap."),
    ] = None,
    statistics: Annotated[
        bool, Option("--statistics", help="Show coverage by language and folder instead.")
    ] = False,
    staged: options.StagedOption = False,
    since: options.SinceOption = None,
    hook: options.HookOption = False,
    include_private: options.PrivateOption = False,
    exclude: options.ExcludeOption = None,
    no_cache: options.NoCacheOption = False,
) -> None:
    """List undocumented functions, then coverage."""
    from codesum.checking import formats
    from codesum.checking.findings import gather
    from codesum.errors import CodesumError
    from codesum.repository.selection import Selection

    if statistics and output_format != "text":
        raise CodesumError("--statistics is a text table; leave out --output-format")
    selection = Selection(paths, staged, since, hook, include_private, exclude, not no_cache)
    findings = gather(selection, fail_under)
    formats.show(findings, "statistics" if statistics else output_format)
    raise Exit(findings.exit_code)
