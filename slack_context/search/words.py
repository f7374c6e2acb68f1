"""Prepares text for SQLite's tokenizer, so that words which look alike to a person match.

A message and a search pass through the same steps. The tokenizer then splits at punctuation, drops accents
and reduces English words to their stems.
"""

import re
import unicodedata

from ..formats.quoting import visible
from ..payload import digest

# Marks count as letters, or Hindi and Thai words would fall apart at each vowel.
TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co Mn Mc'"
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f]+"
)
"""Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, in which spaces do not mark each word."""

# Bold, italics or code may start in the middle of a word. The last three only shape emoji.
_STYLE_MARKS = re.compile("[*`\u200d\ufe0e\ufe0f]|~~")
_LINK_ADDRESS = re.compile(r"(?<=\])\(\w+:[^\s()]*\)")
# A person sees a picture, so :rotating_light: must not be found by "rotate".
_EMOJI = re.compile(r"(?<!\w):[a-z][a-z0-9_+-]*:(?!\w)")
_SYMBOLIC = re.compile(rf"\[\w+\]|\b\w(?:\+\+|#)|{_EMOJI.pattern}")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CAMEL_WORD = re.compile(r"(?<![A-Za-z])[A-Z]*[a-z]+[A-Z][A-Za-z]*")


def folded(text: str) -> str:
    """Text without style, emoji or case, and with a space around each character of an unspaced script."""
    text = unicodedata.normalize("NFKC", _EMOJI.sub(" ", _STYLE_MARKS.sub("", visible(text)))).casefold()
    return text if text.isascii() else UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text)


def symbolic_words(text: str) -> list[str]:
    """A made-up word for each `[ERROR]`, `C++` or `:fire:`, whose punctuation the tokenizer would drop."""
    return [f"x{digest(match.casefold())}0" for match in _SYMBOLIC.findall(_STYLE_MARKS.sub("", text))]


def split_camel_case(word: str) -> str:
    return _CAMEL_HUMP.sub(" ", word)


def indexed_text(rendered: str) -> str:
    """All that a rendered message can be found by. Links' addresses go last, so that they break no phrase."""
    text = _LINK_ADDRESS.sub("", rendered)
    extras = [*_LINK_ADDRESS.findall(rendered), *map(split_camel_case, _CAMEL_WORD.findall(rendered))]
    return " ".join([folded(text), folded(" ".join(extras)), *symbolic_words(text)])
