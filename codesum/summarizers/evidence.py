"""Signs that a sentence is false: in its probability, in its words and in its function."""

import math
import re
from collections import Counter
from itertools import pairwise

from codesum.languages.base import Function
from codesum.retrieval.terms import words
from codesum.summarizers.base import Draft, Request
from codesum.summarizers.compacting import without_comments
from codesum.summarizers.grounding import content_stems, left_behind, stem, unsupported

_IDENTIFIER = re.compile(r"\b\w*(?:[a-z][A-Z]|[^\W_]_[^\W_]|\d)\w*|\w+(?=\()")
_YES_OR_NO = re.compile(r"(?i)^(?:\w+ )?(?:true|false|whether|if)\b")
_IDLE = re.compile(r"(?i)\bdo(?:es)? nothing|\bnot (?:supported|implemented)")
_SIGNATURE = re.compile(r"[^{]*\)[^{}()=]*;")
# With any other message, it is some feature that is unsupported.
_ABSTRACT = re.compile(r"\braise NotImplementedError(?:(?:\(\))?\s*(?:end)?\Z|.*(?i:subclass))")
_GETS = re.compile(r"(?:Return|Get)s? ")
_SETS = re.compile(r"(?:Set|Add)s? ")
_ECHO = re.compile(r"(?i)\b(\w+) (?:of|for|in|from) (?:the|this|an?) \1\W*$")
_GETTER = re.compile(r"(?:\w+ )*get [\w$]+\(")
# A result that is the opposite of some predicate's, as in `return !queue.isEmpty()`.
_NEGATED_CALL = re.compile(
    r"(?m)(?:\breturn |^[ \t]*)(?:!|not )(?:[\w@$]+(?:\(\))?(?:\.|->))*(\w+)[?(]"
)
_NEGATION = re.compile(r"(?i)\b(?:not?|non-?\w+|cannot|never|unless|without)\b|n't|^\w+ false")
_DENYING_WORDS = frozenset({"no", "non", "not", "never", "without"})
_TAKES_AWAY = re.compile(r"(?i)\b(?:clear|disabl|exclud|ignor|prevent|remov|skip|strip)")
# A body that is empty, only throws or only returns nothing.
_STUB = re.compile(
    r"[^{]*\{\s*(?:throw [^;]*;?|panic\(.*|return(?: ni?u?ll?)?;?)?\s*\}"
    r"|(?s:.*?)\bdef .*\s+(?:pass|\.\.\.|raise .*|nil)?\s*(?:end)?"
)
# A body that only returns one word.
_ONE_WORD = re.compile(
    r"[^{]*\{\s*return \$?(\w+);?\s*\}|(?s:.*?)\bdef .*\s+(?:return )?(\w+)\s*(?:end)?"
    r"|[^{]*=>\s*(\w+);?"
)


def name_stems(request: Request) -> set[str]:
    """Return the stems in the name of what is described: a parameter, or else the function."""
    return set(content_stems(request.subject.partition(" ")[2] or request.function.name))


def _is_only(shape: re.Pattern[str], function: Function) -> re.Match[str] | None:
    return shape.fullmatch(without_comments(function)) if len(function.code) < 500 else None


def is_stub(function: Function) -> bool:
    """Tell whether a function does none of what its name promises."""
    if only := _is_only(_ONE_WORD, function):
        idle_results = {"0", *re.findall(r"\w+", function.parameter_text)} - {"self"}
        if idle_results.intersection(only.groups()):
            return True
    return bool(_is_only(_STUB, function))


def _is_signature(function: Function) -> bool:
    return bool(_is_only(_SIGNATURE, function))


def _mistakes_its_kind(text: str, function: Function) -> bool:
    """Tell whether a summary has a getter act, or has a body that returns nothing return."""
    if not _GETS.match(text):
        return function.is_property or bool(_GETTER.match(function.code))
    says_so = function.language == "ruby" or re.search(r"return|yield|=>", function.code)
    return not (says_so or _is_signature(function))


def _sets_from_nothing(text: str, function: Function) -> bool:
    """Tell whether a function that is given nothing is said to set or add, against its name."""
    sets = _SETS.match(text) and text[:3].lower() not in words(function.name)
    return bool(sets) and _takes_nothing(function)


def _takes_nothing(function: Function) -> bool:
    head = function.code.partition("\n")[0] if function.language == "ruby" else function.code
    return not re.search(rf"{re.escape(function.name)}(?: \w|\s*\((?!(?:self|cls)?\)))", head)


def _is_not_boolean(function: Function) -> bool:
    """Tell whether a signature that must state its result states something else."""
    head = re.sub(r"\([^()]*\)", "", function.code.partition("{")[0])
    return function.language in ("java", "go") and "bool" not in head.lower()


def _drops_a_negation(text: str, function: Function) -> bool:
    """Tell whether a sentence affirms a predicate whose opposite the function returns."""
    if not _YES_OR_NO.match(text) or _NEGATION.search(text):
        return False
    denied = content_stems(" ".join(_NEGATED_CALL.findall(without_comments(function))))
    return bool(set(denied).intersection(content_stems(text)) - set(content_stems(function.name)))


def _affirms_what_its_name_denies(text: str, function: Function) -> bool:
    """Tell whether a summary is like "Set the timeout" for `noTimeout`."""
    name, said = words(function.name), words(text)
    # In `getLineNo` nothing follows to be denied.
    denied = [word for before, word in pairwise(name) if before in _DENYING_WORDS]
    if not denied or _DENYING_WORDS.intersection(said):
        return False
    affirmed = set(map(stem, denied)).intersection(map(stem, said))
    return bool(affirmed) and not (_NEGATION.search(text) or _TAKES_AWAY.search(text))


def _has_a_predicate_set(text: str, function: Function) -> bool:
    """Tell whether a summary is like "Mark it as done" for `isDone()`."""
    if not re.match(r"(?:Mark|Set)s? ", text):
        return False
    asks = function.name.endswith("?") or words(function.name)[:1] in (["is"], ["has"], ["can"])
    return asks and _takes_nothing(function)


def _calls_a_contract_idle(text: str, request: Request) -> bool:
    """The doc of a signature or an abstract method is of its overrides, which inherit it."""
    if not _IDLE.search(text):
        return False
    abstract = _ABSTRACT.search(request.function.code) and not request.subject.startswith("raise")
    return bool(abstract) or _is_signature(request.function)


def _calls_a_hash_an_array(text: str, function: Function) -> bool:
    """Tell whether "an empty array" is said of code whose only empty thing is `{}`."""
    if not re.search(r"\bempty (?:array|list)\b", text):
        return False
    return "{}" in function.code and not re.search(r"(?i)\[|array|list", function.code)


def contradicts(text: str, request: Request) -> bool:
    """Tell whether a sentence says what its function plainly rules out."""
    function = request.function
    of_summaries = (_affirms_what_its_name_denies, _has_a_predicate_set)
    if not request.subject and any(fault(text, function) for fault in of_summaries):
        return True
    of_all = (_drops_a_negation, _calls_a_hash_an_array)
    return _calls_a_contract_idle(text, request) or any(fault(text, function) for fault in of_all)


def _names_a_missing_parameter(text: str, function: Function) -> bool:
    """Tell whether a sentence says "the given file" of a function that is given none."""
    given = re.search(r"(?:given|specified) (\w+)", text)
    return bool(given and stem(given[1].lower()) not in map(stem, words(function.parameter_text)))


def is_degenerate(draft: Draft) -> bool:
    """Tell whether a draft is cut short, all but empty, not English, or going round in circles."""
    text, tokens = draft.text, draft.text.lower().split()
    if not draft.finished or len(tokens) < 2 or text.count("(") != text.count(")"):
        return True
    # "Emits s." says no more than the signature.
    if re.fullmatch(r"\w+ \w\W*", text) or _ECHO.search(text):
        return True
    if re.search(r"(?i)\b(\w+)(?: (?:and|or|to|of|with))? \1\b|\b(?:the|an|and|or)\W*$", text):
        return True
    if "\ufffd" in text or not "".join(tokens[:1] + tokens[-1:]).isascii():
        return True
    phrases = Counter(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return max(phrases.values(), default=0) > 1


def features(request: Request, draft: Draft) -> dict[str, float]:
    """Return the evidence about a draft, each kind as a number."""
    function, prototypes, subject = request
    kind = subject.partition(" ")[0]
    stems, name = content_stems(draft.text), name_stems(request)
    loose = unsupported(draft.text, function)
    borrowed = {root for prototype in prototypes for root in content_stems(prototype.summary)}
    # What sets a twin's name apart from this one is what must not be copied from its summary.
    theirs = {root for p in prototypes for root in content_stems(p.function.name)} - name
    foreign = {root for p in prototypes for root in left_behind(p.summary, p.function, function)}
    known = " ".join((*function.scope, function.code)).lower()
    absent = [word for word in _IDENTIFIER.findall(draft.text) if word.lower() not in known]
    copied = any(words(draft.text)[1:] == words(p.summary)[1:] for p in prototypes)
    namesake = any(p.function.name == function.name for p in prototypes[:1])
    stub, idle = is_stub(function), bool(_IDLE.search(draft.text))
    named = " ".join(map(stem, words(function.name)[1:]))
    # Logarithms tell the very sure from the fairly sure, which is where the threshold lies.
    surprise, scatter = math.log(0.02 - draft.log_prob), math.log(0.005 + max(draft.scatter, 0))
    return {
        "mean_log_prob": draft.log_prob / draft.tokens,
        "log_prob": draft.log_prob / 10,
        "length": len(draft.text.split()) / 10,
        "invented_words": min(sum(root not in borrowed for root in loose), 4),
        "borrowed_words": min(sum(root in borrowed for root in loose), 4),
        "left_behind": min(len(foreign.intersection(stems)), 2),
        "twin_words": min(len(theirs.intersection(stems)), 2),
        "absent_identifiers": min(len(absent), 2),
        "name_left_out": len(name.difference(stems)) / max(len(name), 1),
        "beyond_name": min(len(set(stems) - name - set(content_stems(function.qualified_name))), 6),
        "copied_across_names": float(copied and not namesake),
        "weakest_token": draft.weakest,
        "scatter": draft.scatter,
        "doubt": draft.doubt,
        "surprise": surprise,
        "log_scatter": scatter,
        "follows": float(bool(prototypes)),
        "similarity": min(max((p.similarity for p in prototypes), default=0), 1),
        "given_but_not_passed": float(_names_a_missing_parameter(draft.text, function)),
        "unsupported_share": len(loose) / max(len(stems), 1),
        "name_words": min(len(name), 4),
        "clauses": min(len(re.findall(r", | (?:and|or|if|when|that) ", draft.text)), 3),
        "shortened": float(draft.shortened),
        "stub": float(stub and not idle),
        "idle_but_no_stub": float(idle and not stub),
        "signature": float(_is_signature(function)),
        "wrong_kind": float(not subject and _mistakes_its_kind(draft.text, function)),
        "yes_or_no_mismatch": float(
            bool(_YES_OR_NO.match(draft.text)) and _is_not_boolean(function)
        ),
        "of_a_result": float(kind in ("return", "yield")),
        "of_an_exception": float(kind == "raise"),
        "sets_from_nothing": float(not subject and _sets_from_nothing(draft.text, function)),
        "spells_out_name": float(bool(named) and named in " ".join(map(stem, words(draft.text)))),
        "repeated_words": min(len(stems) - len(set(stems)), 2),
        "prototypes": len(prototypes),
        "prototype_openings": len({tuple(words(p.summary)[:2]) for p in prototypes}),
        "code_size": math.log1p(len(function.code.split())) / 3,
    }
