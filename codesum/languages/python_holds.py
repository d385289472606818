"""Python functions whose docstring is read when the program runs."""

import re
from collections.abc import Sequence
from functools import cached_property

from codesum.languages.base import Hold
from codesum.languages.syntax import Syntax

_HELP = "command-line help"
_API = "public API text"
_PROMPT = "part of a model's prompt"
# Each pattern matches a decorator's whole dotted name.
_DECORATOR_USES = (
    (r"(.*\.)?(\w*command|group|callback|\w*magic)|click\..*", _HELP),
    (r"(invoke\.)?task|(nox\.)?session", _HELP),
    (r".*\.(get|post|put|patch|delete|head|options|trace|websocket|\w*route)", _API),
    (r"(.*\.)?(get|post|put|patch|delete|route|api_view|action|computed_field)", _API),
    (r"(.*\.)?(\w*_)?(tool|tool_plain|kernel_function|ai_fn|prompt)|.*\.resource", _PROMPT),
    (r"(?i).*(doc(?!k)|appender|substitution).*", "the input of a decorator that builds docs"),
)
_VIEW = re.compile(r"(?:APIView|ViewSet|MethodView|HTTPEndpoint|Resource)\b")
_VIEW_METHODS = frozenset(
    "get post put patch delete head options list create retrieve update partial_update "
    "destroy".split()
)
_REGISTRATION_HINTS = (
    b"typer",
    b"Fire",
    b"add_tool",
    b".tool(",
    b"_route",
    b"from_func",
    b".command",
    b".__doc__",
)
_TOOL_LIST = re.compile(rb"tools\s*=")  # The bare word would match every `itertools`.
_REGISTRATION = (
    r"(?:typer\.run|Fire|from_function|add_tool|\.(?:command|tool)\([^()]*\)|add_api_route)"
    r"\(([^()]*)\)|\btools\s*=\s*\[([^\[\]]*)\]|\b(\w+)\.__doc__"
)


class RuntimeDocs:
    """Knows which of one file's docstrings a framework would read."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax

    @cached_property
    def _uses_ply(self) -> bool:
        text = self._syntax.bytes
        return (b"lex" in text or b"yacc" in text or b"def p_error" in text) and bool(
            re.search(rb"import\b.*\b(?:ply|lex|yacc)\b|from\b.*\bply\b|def [pt]_error\b", text)
        )

    @cached_property
    def _registered(self) -> set[str]:
        text = self._syntax.bytes
        if not (any(word in text for word in _REGISTRATION_HINTS) or _TOOL_LIST.search(text)):
            return set()
        arguments = re.findall(_REGISTRATION, text.decode(errors="replace"))
        return set(re.findall(r"\w+", " ".join(map(" ".join, arguments))))

    def hold(self, name: str, scope: tuple[str, ...], decorators: Sequence[str]) -> Hold | None:
        """Return why a new docstring on this function would change the program, if it would."""
        if name.startswith(("t_", "p_")) and self._uses_ply:
            return Hold("PLY would read its docstring as a grammar rule")
        use = self._use(name, scope, decorators)
        return Hold(f"its docstring would become {use}", runtime_doc=True) if use else None

    def _use(self, name: str, scope: tuple[str, ...], decorators: Sequence[str]) -> str | None:
        for decorator in decorators:
            for pattern, use in _DECORATOR_USES:
                if re.fullmatch(pattern, decorator):
                    return use
        bases = " ".join(self._syntax.supertypes[scope[-1]]) if scope else ""
        if name.startswith("test") and scope and "Test" in bases + scope[-1]:
            return "the test's label"
        if name.startswith("do_") and "Cmd" in bases:
            return _HELP
        if name in _VIEW_METHODS and bases and _VIEW.search(f"{bases} {scope[-1]}"):
            return _API
        if (scope[-1] if scope else name) in self._registered:
            return "text that the program reads"
        return None
