import random

import pytest

from slack_context.render.canvas import canvas_text

from ..support.messages import FIXTURES


def section(style, items):
    return f"<div data-section-style='{style}'><ul>{items}</ul></div>"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lists", "1. Stop writers\n   a. cron too\n2. Promote replica"),
        ("strike", "Cutover is ~~Tuesday~~ Thursday"),
        ("table", "| Zone | Lead |\n|-|-|\n| west | Noor |"),
    ],
)
def test_fixture(name, expected):
    assert canvas_text((FIXTURES.parent / "canvases" / f"{name}.html").read_text("utf-8")) == expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>ask<a>@U1</a>now, <@U2>too, <a>@U3</a>'s</p>", "ask @U1 now, @U2 too, @U3's"),
        ("<a href='https://e.com'>use <del>v1</del> v2</a>", "[use ~~v1~~ v2](https://e.com)"),
        ("<dl><dt>k</dt><dd>v</dd></dl><section>a</section>b", "k\nv\na\nb"),
        ("<h1>A</h1><h3>B</h3><h2></h2><p>c</p><hr>d<br>e", "# A\n### B\nc\nd\ne"),
        ("<!DOCTYPE html><style>p {}</style><script>x</script><!-- no --><p>a &amp; b</p>", "a & b"),
        ("<p>one\n   line\xa0here</p><p>\u200b</p>", "one line here"),
        (
            "<s>a <b>b</b></s> <strike>c</strike> <i>d</i> <code>e <i>f</i></code>",
            "~~a **b**~~ ~~c~~ *d* `e f`",
        ),
        ("<del><p>a</p><p>b</p></del><p>c</p>", "~~a~~\n~~b~~\nc"),
        (
            section(7, "<li class='checked'>a</li><ul><li>b</li></ul><li>c</li>"),
            "- [x] a\n   - [ ] b\n- [ ] c",
        ),
        (
            section(6, "<li value='4'>a</li><li>b<br>more</li>") + "<ul><li>c</li></ul>",
            "4. a\n5. b\n   more\n- c",
        ),
        (section(6, "<li>a</li>") + section(5, "<li>b</li>") + section(6, "<li>c</li>"), "1. a\n- b\n1. c"),
        (
            "<ol start='3'><li><p>a</p><ol><li>b<ol><li>c</ol></ol><li>d</ol>",
            "3. a\n   a. b\n      i. c\n4. d",
        ),
        ("<ul class='checklist'><li>a</li><li></li></ul>b", "- [ ] a\nb"),
        ("<li><input type=checkbox checked>a<li><input type=checkbox>b", "- [x] a\n- [ ] b"),
        (
            "<table><tr><th>A</th></tr><tr><td></td><td><p>x|y</p><p>z</p></td></tr></table>after",
            "| A |  |\n|-|-|\n|  | x\\|y<br>z |\nafter",
        ),
        ("<blockquote><p>a</p><p>b</p></blockquote>c", "> a\n> b\nc"),
        ("<pre>if a:<br>\xa0 b\n\nc</pre><blockquote>d</blockquote>", "```\nif a:\n  b\n\nc\n```\n> d"),
        (
            "<p class='prettyprint'>a</p><p class='prettyprint'></p><p class='prettyprint'>b</p>c",
            "```\na\n\nb\n```\nc",
        ),
        ("<pre>dig <a href='http://e.com'>e.com</a></pre>", "```\ndig e.com\n```"),
        ("<pre><p>a</p><p>b</p></pre><span class='prettyprint'>c</span>", "```\na\nb\n```\nc"),
        ("<code>dig <a href='http://e.com'>e.com</a></code>", "`dig e.com`"),
        (
            "a<lnk href='https://e.com'> plan </lnk>b <a href='https://f.com'></a>",
            "a [plan](https://e.com) b https://f.com",
        ),
        ("<control><a>@U1</a></control> and <@U2>, a < b", "@U1 and @U2, a < b"),
        (
            "<img data-is-slack alt='fire'> <img src='/a.png' alt='map'> <img src='/b.png'>",
            ":fire: [image: map] [image]",
        ),
    ],
)
def test_canvas(html, expected):
    assert canvas_text(html) == expected


def test_no_word_is_lost_however_tags_are_mixed():
    chance = random.Random(1)
    names = "p div br pre code del b ul ol li table tr td blockquote h2 lnk span".split()
    pieces = [f"<{name}>" for name in names] + [f"</{name}>" for name in names]
    pieces += ["<a href='https://e.com'>", "</a>", "<![x", "&#" + "9" * 5000 + ";", "<li value=x>"]
    for _ in range(300):
        html = "".join("".join(chance.choices(pieces, k=3)) + f" word{n}x " for n in range(12))
        text = canvas_text(html)
        assert [text.count(f"word{n}x") for n in range(12)] == [1] * 12, html


@pytest.mark.parametrize("unit", ["<a", "<a x='>", "<!--", "<ul><li>a", "<blockquote>a", " "])
def test_unclosed_markup_comes_through(unit):
    assert canvas_text(f"START{unit * (100_000 // len(unit))}<p>END").endswith("END")


@pytest.mark.parametrize("inner", ["", ":+1:", ":thumbsup::skin-tone-2:"])
def test_an_emoji_is_given_once(inner):
    emoji = f"<control><img src='' alt='+1' data-is-slack>{inner}</img></control>"
    assert canvas_text(f"<p>ok {emoji}{emoji} :x:</p>") == f"ok {(inner or ':+1:') * 2} :x:"
