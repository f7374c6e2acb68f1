"""A log that was cut by size is still UTF-8."""

import pytest

from slack_context.files.text import decoded


@pytest.mark.parametrize("line", ["ディスクがいっぱいです", "Ошибка: диск заполнен", "🔥 12µs ├── café 🔥"])
@pytest.mark.parametrize("cut", [slice(1, None), slice(None, -1), slice(1, -1)], ids=["start", "end", "both"])
def test_it_may_begin_or_end_inside_a_character(line, cut):
    text = decoded("\n".join([line] * 40).encode()[cut])
    assert text.content.text.count(line) >= 38 and text.caveat == ""
