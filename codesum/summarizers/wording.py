"""A model's sentence as each language, or each project, writes it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum
from pathlib import Path

from codesum.languages import family
from codesum.languages.base import Function
from codesum.languages.sentences import as_sentence, uncapitalized
from codesum.retrieval.terms import words


class Mood(Enum):
    """The form of the verb that a summary starts with: Return, or Returns."""

    IMPERATIVE = 0
    THIRD_PERSON = 1


_CONVENTIONS = {"python": Mood.IMPERATIVE, "php": Mood.IMPERATIVE}
_MIN_EVIDENCE = 5
# "List of names" and "Filter for logs" start with nouns.
_LEADING_VERB = re.compile(
    r"(\w+(?<!p)ly |Simply |Always )?([A-Za-z]+)\b"
    r"(?![-.(']| (?:of|that|which|used|method|function)\b)"
)
_SECOND_VERB = re.compile(r"\b((?:and|or|then) )([a-z]+)(?= (?:the|an?|it|its|them|all)\b)")
_PAIRED_VERB = re.compile(r"^(\w+ (?:and|or) )([a-z]+)\b")
_TAKES_OBJECT = re.compile(r"\w+ (?:the|an?|all|this|two) ")
_NOT_A_VERB = re.compile(
    r"\w*[^s]s|\w+(?:ed|ing|ly)|all|after|before|can|for|from|given|like|not|should|when|with|\w*out"
)
_CLAUSE = re.compile(
    r"\b(?:that|which|who|where|if|when|whether|until|to(?! (?:the|an?|its|this|each)\b))\b"
)


def _third_person(verb: str) -> str:
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "x", "z", "sh", "ch", "o")) else "s")


def _forms(verbs: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Map both forms of each verb to the pair of them."""
    pairs = [(verb, _third_person(verb)) for verb in verbs]
    return {form: pair for pair in pairs for form in pair}


_COMMON_VERBS = _forms(Path(__file__).with_name("verbs.txt").read_text().split())


def _mood_of(sentence: str, verbs: Mapping[str, tuple[str, str]] = _COMMON_VERBS) -> Mood | None:
    match = _LEADING_VERB.match(sentence)
    word = match[2].lower() if match else ""
    return Mood(verbs[word].index(word)) if word in verbs else None


def prevailing_mood(summaries: Iterable[str]) -> Mood | None:
    """Return the mood of most of a project's summaries, if there are enough to tell."""
    votes = Counter(filter(None, map(_mood_of, summaries)))
    return votes.most_common(1)[0][0] if votes.total() >= _MIN_EVIDENCE else None


def _verbs_for(sentence: str, name: str) -> Mapping[str, tuple[str, str]]:
    # A rare verb shows itself by starting the function's name and taking an object.
    own = [word for word in words(name)[:1] if len(word) > 2 and not _NOT_A_VERB.fullmatch(word)]
    return _forms(own) | _COMMON_VERBS if _TAKES_OBJECT.match(sentence) else _COMMON_VERBS


def is_command(sentence: str, function: Function) -> bool:
    """Tell whether a sentence's first word is a verb in the imperative, as PEP 257 wants."""
    first = sentence.partition(" ")[0].lower()
    return _verbs_for(sentence, function.name).get(first, ("",))[0] == first != ""


def _in_mood(sentence: str, mood: Mood, name: str) -> str:
    verbs = _verbs_for(sentence, name)
    if _mood_of(sentence, verbs) in (None, mood):
        return sentence

    def inflect(match: re.Match[str]) -> str:
        forms = verbs.get(match[2].lower())
        # A verb after "that" or "to" has a subject of its own.
        if not forms or _CLAUSE.search(match.string, 0, match.start()):
            return match[0]
        return (match[1] or "") + forms[mood.value]

    sentence = _PAIRED_VERB.sub(inflect, _LEADING_VERB.sub(inflect, sentence, count=1))
    return as_sentence(_SECOND_VERB.sub(inflect, sentence))


def _verb_first(sentence: str) -> str:
    """Move or drop a leading adverb, since PEP 257's linters want the verb first."""
    match = _LEADING_VERB.match(sentence)
    if not (match and match[1] and _mood_of(sentence)):
        return sentence
    rest, adverb = sentence[match.end(1) : -1], match[1].strip().lower()
    if adverb == "always":
        return as_sentence(rest)
    # After "only" or a second clause, the adverb would come to mean something else.
    movable = adverb != "only" and not re.search(r",| and | or ", rest) and not _CLAUSE.search(rest)
    return as_sentence(f"{rest} {adverb}") if movable else sentence


def _with_articles(sentence: str, function: Function) -> str:
    """Mend "a incoming", which a model writes when it picks the article before the word."""
    if "a" in words(function.parameter_text):
        return sentence
    return re.sub(r"(?<= a)(?= (?!eu|one|once)(?:[aeio]|un(?!i|an))[a-z]{4})", "n", sentence)


def named(sentence: str, function: Function) -> str:
    """Put a Go function's name before its sentence, as godoc wants."""
    if function.language != "go" or not function.name or not sentence:
        return sentence
    return f"{function.name} {uncapitalized(sentence)}"


def worded(text: str, function: Function, mood: Mood | None = None) -> str:
    """Return the sentence that a doc comment would hold, in the given or the usual mood."""
    language = family(function.language)
    if language == "go" or mood is None:
        mood = _CONVENTIONS.get(language, Mood.THIRD_PERSON)
    sentence = _in_mood(_with_articles(as_sentence(text), function), mood, function.name)
    return _verb_first(sentence) if language == "python" else named(sentence, function)
