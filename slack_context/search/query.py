"""Reads what was typed as a search. Nothing is a syntax error: whatever is not an operator is words."""

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .words import UNSPACED, folded, split_camel_case, symbolic_words

_QUOTED = '["“”„]([^"“”„]+)["“”„]'
_PART = re.compile(rf"(from:\s?@?)?(?:{_QUOTED}|(\S+))", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_POSSESSIVE = re.compile(r"['\u2019]s\W*$")
_TWO_WORDS = re.compile(r"\W*([^\W\d_]{2,})[-/]([^\W\d_]{2,})\W*")
_SHORTENED_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,}")
# A match of several words in a row counts for more than one word, up to this much.
_MAX_BOOST = 2.0
STOP_WORDS = frozenset(
    """a about an and any anybody anyone are as at be been being but by can could d did didn do does doesn don
    for from had has have he her here him his how i if in into is isn it its ll m me my of on or our re s said
    say says she should so t than that the their them then there these they this those to us ve was we were
    what when where which who whom whose why will with would you your""".split()
)
# The stemmer knows only regular forms.
_IRREGULAR = {
    form: forms
    for line in """begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,
    child children,choose chose chosen,come came,drive drove driven,eat ate eaten,fall fell fallen,feel felt,
    find found,fly flew flown,forget forgot forgotten,freeze froze frozen,give gave given,go went gone,
    grow grew grown,hang hung,hear heard,hide hid hidden,hold held,index indices,keep kept,know knew known,
    leave left,lose lost,make made,mean meant,meet met,pay paid,person people,rise rose risen,run ran,
    see saw seen,sell sold,send sent,speak spoke spoken,spend spent,steal stole stolen,stick stuck,
    take took taken,teach taught,tell told,think thought,throw threw thrown,win won,write wrote written
    """.split(",")
    for forms in [tuple(line.split())]
    for form in forms
}


@dataclass(frozen=True)
class Term:
    """One thing to look for. A message has it if it has any of the forms."""

    forms: tuple[str, ...]
    """Each is folded text, whose words must stand in a row."""
    is_required: bool = False
    is_prefix: bool = False
    boost: float = 1.0

    @property
    def expression(self) -> str:
        """In the syntax of FTS5, where only the quotation mark is special inside a string."""
        star = "*" if self.is_prefix else ""
        return " OR ".join('"' + form.replace('"', " ") + '"' + star for form in self.forms)


@dataclass(frozen=True)
class Search:
    terms: Sequence[Term]
    authors: Sequence[str]
    """The name or id after each `from:`."""

    @classmethod
    def parse(cls, text: str) -> "Search":
        terms: list[Term] = []
        common: list[Term] = []
        authors = []
        for operator, phrase, word in _PART.findall(unicodedata.normalize("NFKC", text)):
            if operator:
                authors.append((phrase or word).partition("|")[0].strip("<@>,;?"))
            elif phrase:
                terms += [Term((folded(phrase),), is_required=True), *_symbolic_terms(phrase)]
            elif STOP_WORDS.issuperset(_WORD.findall(word.casefold())) and not _is_acronym(word):
                common += _terms_of(word)
            else:
                terms += _terms_of(word)
        usable = [term for term in terms or common if _WORD.search(term.forms[0])]
        return cls(list(dict.fromkeys(usable)), authors)


def _is_acronym(word: str) -> bool:
    """True for IT or US, which are not the stop words that they spell."""
    return word.isupper() and word not in ("AND", "OR") and len(word.strip("?.,")) > 1


def _symbolic_terms(text: str) -> list[Term]:
    return [Term((word,)) for word in symbolic_words(text)]


def _terms_of(typed: str) -> Iterator[Term]:
    """The terms for what stood between two spaces."""
    yield from _symbolic_terms(typed)
    # Words cannot be told apart there, so each pair of characters stands for one.
    for run in UNSPACED.findall(typed):
        pairs = [run[start : start + 2] for start in range(len(run) - 1)]
        yield from (Term((folded(piece),)) for piece in (run, *pairs))
    is_prefix = typed.endswith("*") and not typed.startswith("*")
    for piece in UNSPACED.sub(" ", _POSSESSIVE.sub("", typed)).split():
        text = folded(piece)
        words = _WORD.findall(text)
        if len(words) == 1 and text.isascii():
            text = words[0]
        forms = dict.fromkeys([text, folded(split_camel_case(piece)), *_IRREGULAR.get(text, ())])
        is_hash = bool(_SHORTENED_HASH.fullmatch(text))
        yield Term(tuple(forms), is_prefix=is_prefix or is_hash, boost=min(len(words) ** 0.5, _MAX_BOOST))
        # An id or an address must match whole, but "follow-up" or "staging/production" may match in part.
        if pair := _TWO_WORDS.fullmatch(text):
            yield from (Term((word,)) for word in pair.groups() if word not in STOP_WORDS)


@functools.lru_cache(maxsize=16_384)
def name_words(name: str) -> frozenset[str]:
    """A name's words, without case or accents. What was typed names someone if their name has all of them."""
    letters = unicodedata.normalize("NFD", folded(name))
    return frozenset(_WORD.findall(re.sub("[\u0300-\u036f]", "", letters)))
