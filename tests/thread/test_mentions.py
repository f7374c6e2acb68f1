"""Whatever the model is shown, it can use: a mention has its name and, once, its id."""

import pytest
from aiohttp import web

from slack_context import Audience, ThreadReader, extract_text, frame_messages, read_chat, read_thread
from slack_context.hermes.rehearsal.slack import ASKER

from ..support.frames import texts
from ..support.messages import TOMAS, ours, said

DEPLOYS = "C0DEPLOYS01"


def typed(text, user=ASKER):
    return {"user": user, "text": text}


async def test_a_mention_has_its_id_the_first_time(local):
    local.conversations[DEPLOYS] = {"name": "deploys"}
    words = f"<@{TOMAS}> and <!subteam^S0SRE|@sre>, see <#{DEPLOYS}>"
    thread = local.thread(typed(f"{words}, <@{TOMAS}>"), typed(f"<@U0HERMES001> {words}"))
    assert texts(await read_thread(local, *thread)) == [
        f"@Tomas ({TOMAS}) and @sre (S0SRE), see #deploys ({DEPLOYS}), @Tomas",
        "@hermes @Tomas and @sre, see #deploys",
    ]
    assert extract_text(typed(f"<@{TOMAS}>"), names={TOMAS: "Tomas"}) == "@Tomas"


def test_people_who_share_a_name_keep_their_ids():
    messages = [typed(f"<@{user}>") | {"ts": f"{n + 1}.000000"} for n, user in enumerate(["U1", "U2", "U1"])]
    context = frame_messages(messages, names={"U1": "Alex", "U2": "Alex"})
    assert texts(context) == ["@Alex (U1)", "@Alex (U2)", "@Alex (U1)"]


async def test_the_agents_own_posts_keep_their_mentions_as_it_wrote_them(local):
    answer = f"<@{TOMAS}> <!here> <!subteam^S0SRE>: see <#{DEPLOYS}>"
    thread = local.thread(typed(f"ping <@{TOMAS}>"), ours(answer))
    chat = await read_chat(local, *thread, trigger=local.post(*thread, typed(f"and <@{TOMAS}>?")))
    assert [turn.parts for turn in chat.turns] == [(f"ping @Tomas ({TOMAS})",), (answer,), ("and @Tomas?",)]
    assert f"> {answer}" in (await read_thread(local, *thread, after_reset=True)).text


@pytest.mark.parametrize("thread_ts", [None, "root"])
async def test_a_user_tokens_owner_is_no_agent(local, thread_ts):
    local.faults["auth.test"].append(
        web.json_response({"ok": True, "user_id": ASKER, "team_id": "T0EXAMPLE01"})
    )
    channel, root_ts = local.thread(said("one"), channel="D0MIRA00001")
    place = (channel, thread_ts and root_ts)
    local.post(*place, {"user": ASKER, "bot_id": "B0SCRIPT001", "text": "two"})
    async with ThreadReader(local) as reader:
        chat = await reader.read_chat(*place, trigger=local.post(*place, said("three")))
        found = await reader.call_tool({}, Audience(channel, [ASKER], place[1] or ""))
    assert [(turn.role, *turn.parts) for turn in chat.turns] == [
        ("user", "one"),
        ("assistant", "two"),
        ("user", "three"),
    ]
    assert [message.is_own for message in found.messages] == [False, True, False]
