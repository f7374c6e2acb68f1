"""Slack's mrkdwn: links, mentions, dates, escapes and code blocks.

Emphasis marks stay as typed. A model reads them well, and rewriting them would damage `a*b*c`.
"""

import re

from ..payload import string
from .context import RenderContext
from .links import link, link_in_code, with_addresses
from .markdown import block_quote, fence, lines, one_line, utc

# What may stand in angle brackets. Anything else is text that a webhook left unescaped, such as `<module>`.
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]*+://|mailto:|tel:")
_PARTIAL_ADDRESS = re.compile(r"(?:[a-z]++:|www\.|[./]|#[a-z])\S*+")
_COMMAND = re.compile(r"[@#][A-Z0-9]++|@[a-z][\w.-]*+|![a-z].*+")
# The first choice skips a link whose label holds backticks.
_CODE = re.compile(r"<[^<>]*+>|```(?:[^`]++|`(?!``))*+```|`[^`\n]++`")
_BRACKET_BETWEEN_BACKTICKS = re.compile(r"`[^`<\n]*+<[^`\n]*+`")
# The first choice skips code blocks.
_QUOTE_TO_END = re.compile(r"```.*?```|^(>>>)(?!>)\s*+(?=\S)", re.DOTALL | re.MULTILINE)
_EMOJI = re.compile(r":[\w+-]++:")
_BROADCASTS = ("here", "channel", "everyone", "group")
_LABELLED_MENTION = re.compile(r"<(?:[@#]|!subteam\^)([A-Z0-9]++)\|([^<>]*+)>")
_DATE_FIELD = re.compile(r"\{(\w+)\}")
_DAY_FIELDS = frozenset(
    {"date_num", "date", "date_short", "date_long", "date_slash", "day_divider_pretty"}
    | {"date_pretty", "date_short_pretty", "date_long_pretty", "date_long_full"}
)


def unescape(value: object) -> str:
    text = value if isinstance(value, str) else string(value)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text


def mrkdwn(value: object, context: RenderContext) -> str:
    text = value if isinstance(value, str) else string(value)
    if "<" in text:
        in_code = "`" in text and _may_have_tokens_in_code(text)
        text = _replace_tokens_with_code(text, context) if in_code else _replace_tokens(text, context)
    if "&" in text:
        text = unescape(text)
    if ">>>" in text:
        # At the start of a line, it quotes all that follows.
        for mark in _QUOTE_TO_END.finditer(text):
            if mark[1]:
                return lines(_fence_code(text[: mark.start()]), block_quote(_fence_code(text[mark.end() :])))
    return (_fence_code(text) if "```" in text else text).strip()


def mention(sigil: str, slack_id: str, context: RenderContext, label: str = "") -> str:
    if not slack_id:
        return ""
    name = context.name(slack_id) or (label or _label(slack_id, context)).lstrip(sigil) or slack_id
    return context.write_mention(sigil, slack_id, name if name.isprintable() else one_line(name))


def date(timestamp: object, template: str, fallback: str, url: str) -> str:
    """A date in UTC. Its fallback is in whatever zone the poster chose, so is used only without a time."""
    moment = utc(timestamp)
    if not (moment and template):
        return link(moment or fallback, url)
    return link(_DATE_FIELD.sub(lambda field: _date_part(moment, field[1]), template), url)


def _date_part(moment: str, field: str) -> str:
    """`moment` is as `2026-03-12 09:21:00 UTC`, and `field` one of Slack's, such as `date_short`."""
    day, _, time = moment.partition(" ")
    if field in _DAY_FIELDS:
        return day
    minute = f"{time[:5]} UTC"
    return {"time": minute, "time_secs": time, "ago": f"{day} {minute}"}.get(field, moment)


def _may_have_tokens_in_code(text: str) -> bool:
    span = text[text.find("`") : text.rfind("`") + 1]
    in_block = "<" in span[span.find("```") : span.rfind("```")]
    return in_block or ("<" in span and bool(_BRACKET_BETWEEN_BACKTICKS.search(span)))


def _replace_tokens_with_code(text: str, context: RenderContext) -> str:
    """`_replace_tokens` for text that holds code, which is shown as typed, without Slack's links."""
    parts, position = [], 0
    for match in _CODE.finditer(text):
        if match[0][0] == "`":
            urls: list[str] = []
            parts.append(_replace_tokens(text[position : match.start()], context))
            parts.append(with_addresses(_replace_tokens(match[0], context, urls), urls))
            position = match.end()
    return "".join(parts) + _replace_tokens(text[position:], context)


def _replace_tokens(text: str, context: RenderContext, urls_in_code: list[str] | None = None) -> str:
    """Replaces each `<target|label>`. For code, pass a list, which receives the addresses of its links."""
    start, *pieces = text.split("<")
    parts = [start]
    for piece in pieces:
        token, is_closed, after = piece.partition(">")
        target, has_label, label = token.partition("|")
        is_web = target[:8] == "https://"
        if is_closed and not is_web and _COMMAND.fullmatch(target):
            shown = _command(target, label, context)
            is_mention = shown[:1] in ("@", "#")
        elif is_closed and (is_web or _is_address(target, has_label)):
            if urls_in_code is None:
                shown = link(label, target)
            else:
                shown, url = link_in_code(label, target)
                urls_in_code.append(url)
            is_mention = shown == target
        else:
            parts.append("<" + piece)
            continue
        # Colour sets a mention or a bare address apart in Slack. In plain text it takes a space.
        if is_mention and urls_in_code is None:
            if parts[-1][-1:].isalnum():
                shown = " " + shown
            if after[:1].isalnum() or (after[:1] == ":" and target[0] not in "@#!" and _EMOJI.match(after)):
                shown += " "
        parts.append(shown + after)
    return "".join(parts)


def _is_address(target: str, has_label: str) -> bool:
    return bool(_ADDRESS.match(target) or (has_label and _PARTIAL_ADDRESS.fullmatch(target)))


def _command(target: str, label: str, context: RenderContext) -> str:
    """A mention, a broadcast or a date."""
    sigil, name = target[0], target[1:]
    if sigil != "!":
        return target if name[0].islower() else mention(sigil, name, context, label)
    command, _, argument = name.partition("^")
    if command == "subteam":
        return mention("@", argument, context, label)
    if command == "date":
        timestamp, template, url, *_ = [*argument.split("^", 2), "", ""]
        return date(timestamp, template, label, url)
    return context.write_mention("@", "", command) if command in _BROADCASTS else label or f"<{target}>"


def _label(slack_id: str, context: RenderContext) -> str:
    """The name that the message's `text` gives this id, as in `<#C0123|ops>`."""
    if context.mention_labels is None:
        text = context.notification
        context.mention_labels = dict(_LABELLED_MENTION.findall(text)) if "|" in text else {}
    return unescape(context.mention_labels[slack_id]) if slack_id in context.mention_labels else ""


def _fence_code(text: str) -> str:
    """`text` with each code fence on a line of its own. Slack allows them in mid-line."""
    parts = text.split("```")
    if len(parts) % 2 == 0:
        parts[-2:] = ["```".join(parts[-2:])]
    shown, in_quote = [parts[0].strip()], False
    for before, code, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        if "\n" in before or len(shown) == 1:
            in_quote = before.rpartition("\n")[2].startswith(">")
        if in_quote:
            # A block that opens on a quoted line is in the quotation, as is the rest of its last line.
            if shown[-1].rpartition("\n")[2] == ">":
                shown[-1] = shown[-1][:-1].rstrip()
            rest, _, later = after.partition("\n")
            shown += [block_quote(fence(code)), lines(block_quote(rest.strip()), later.strip())]
        else:
            shown += [fence(code), after.strip()]
    return lines(*shown)
