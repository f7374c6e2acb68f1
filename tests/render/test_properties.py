import copy
import itertools
import random

from hypothesis import given
from hypothesis import strategies as st

from slack_context import extract_text
from slack_context.cli.payloads.audit import sightings
from slack_context.render import RENDERERS

from ..support.messages import FIXTURES, fixture, said

MESSAGES = [fixture(path.stem)["message"] for path in sorted(FIXTURES.glob("*.json"))]
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    10**30,
    1e308,
    float("nan"),
    "",
    "<",
    "\ud800",
    [],
    {},
    [None],
    [[{}]],
    {"type": []},
]


def places(value):
    """Every (container, key) inside `value`."""
    if isinstance(value, dict | list):
        for key in value.keys() if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


KEYS = sorted({key for message in MESSAGES for _, key in places(message) if isinstance(key, str)})
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from(list(RENDERERS)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=15,
)


@given(json_values, st.sampled_from(list(RENDERERS)))
def test_it_never_raises(value, kind):
    node = {**value, "type": kind} if isinstance(value, dict) else value
    for message in (value, {"blocks": [node]}, {"attachments": [value]}, {"files": [value]}):
        assert isinstance(extract_text(message), str)


def test_it_never_raises_with_any_one_value_of_a_fixture_replaced():
    for message in copy.deepcopy(MESSAGES):
        for container, key in list(places(message)):
            original = container[key]
            for odd in ODD_VALUES:
                container[key] = odd
                assert isinstance(extract_text(message), str)
            container[key] = original


def test_no_visible_string_is_lost_however_blocks_are_combined():
    chance, serial = random.Random(3), itertools.count()
    blocks = [b for m in MESSAGES for part in [m, *m.get("attachments", [])] for b in part.get("blocks", [])]
    wrappers = [
        lambda chosen: {"blocks": chosen},
        lambda chosen: {"attachments": [{"title": "t", "blocks": chosen}]},
        lambda chosen: {"blocks": [{"type": "container", "child_blocks": chosen}]},
        lambda chosen: {"blocks": [{"type": "never_seen", "parts": chosen}]},
        lambda chosen: {
            "attachments": [{"is_share": True, "message_blocks": [{"message": {"blocks": chosen}}]}]
        },
    ]
    for _ in range(300):
        message = chance.choice(wrappers)([copy.deepcopy(block) for block in chance.sample(blocks, 4)])
        markers = []
        for path, _, is_type in list(sightings(message)):
            container = message
            for step in path[:-1]:
                container = container[step]
            if not is_type and path[-1] in ("text", "title", "alt_text", "caption"):
                markers.append(f"marker{next(serial)}x")
                container[path[-1]] = markers[-1]
        text = extract_text(message)
        assert [marker for marker in markers if marker not in text] == [], message


@given(st.lists(st.text("abc<>&*_`~|@#: \n", max_size=6), min_size=1, max_size=12), st.booleans())
def test_a_typed_messages_words_appear_once(fillers, from_composer):
    words = [f"word{number}x" for number in range(len(fillers))]
    message = said(" ".join(itertools.chain(*zip(words, fillers, strict=True))))
    if not from_composer:
        del message["client_msg_id"]
    text = extract_text(message)
    assert [text.count(word) for word in words] == [1] * len(words)
