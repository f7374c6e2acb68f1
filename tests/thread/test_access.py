"""Every cell of the access rule, for links and for the tool."""

import itertools
from datetime import timedelta

import pytest
from aiohttp import web
from freezegun import freeze_time

from slack_context import Audience, Settings, ThreadReader
from slack_context.access import ANY_PUBLIC, REFUSED

from ..support.access import GUEST, PLACES, SOURCES, STRANGER
from ..support.fakes import error, rate_limit
from ..support.frames import link_to
from ..support.messages import TOMAS, said

MEMBER = "U0MIRA00001"
HERE, DM, THERE = "C0HERE00001", "D0MIRA00001", "C0THERE0001"


def stage(slack, source="public", place="plain channel", asker=MEMBER, is_in_source=True):
    slack.names |= {GUEST: "Guest", STRANGER: "Stranger"}
    slack.users |= {GUEST: {"is_restricted": True}, STRANGER: {"team_id": "T0OTHER0002"}}
    here = DM if place == "own DM" else HERE
    slack.conversations |= {THERE: SOURCES[source], here: {"user": asker} if here == DM else PLACES[place]}
    others = {"with a guest": [GUEST], "with an outsider": [STRANGER]}.get(place, [])
    slack.members |= {here: [asker, TOMAS, *others], THERE: [TOMAS, *[asker] * is_in_source]}
    slack.threads.clear()
    there = slack.thread(said("the secret"), channel=THERE)
    return Audience(here, [asker], slack.thread(said("root"), channel=here)[1]), link_to(
        THERE, {"ts": there[1]}
    )


async def by_tool(client, audience, link, **settings):
    async with ThreadReader(client, settings=Settings(**settings)) as reader:
        return (await reader.call_tool({"target": link}, audience)).text


async def by_link(client, audience, link, **settings):
    trigger = client.slack.post(
        audience.channel, audience.thread_ts, {"user": audience.askers[0], "text": f"<{link}>"}
    )
    async with ThreadReader(client, settings=Settings(**settings)) as reader:
        return (await reader.read(audience.channel, audience.thread_ts, trigger=trigger)).text


@pytest.mark.parametrize(
    ("ask", "source"), [*itertools.product([by_tool], SOURCES), (by_link, "public"), (by_link, "private")]
)
async def test_the_table(local, ask, source):
    allowed = set()
    for cell in itertools.product(PLACES, [MEMBER, GUEST, STRANGER], [True, False], [False, True]):
        place, asker, is_in_source, opted_in = cell
        local.slack.calls.clear()
        text = await ask(
            local, *stage(local.slack, source, place, asker, is_in_source), private_in_dm=opted_in
        )
        was_read = local.slack.count("conversations.replies", channel=THERE)
        assert ("the secret" in text) == bool(was_read) != ("may not be read from here" in text)
        if was_read:
            allowed.add(cell)
    everyone, both = [MEMBER, GUEST, STRANGER], [True, False]
    public = {
        *itertools.product(["own DM", "plain channel"], [MEMBER], both, both),
        *itertools.product(["own DM"], everyone, [True], both),
    }
    private = set(itertools.product(["own DM"], everyone, [True], [True]))
    assert allowed == {"public": public, "private": private, "group DM": private}.get(source, set())


@pytest.mark.parametrize("place", PLACES)
async def test_this_conversation_and_those_that_the_operator_names_need_no_lookup(local, place):
    audience, link = stage(local.slack, "private", place, GUEST, is_in_source=False)
    local.slack.faults["conversations.info"] += [error("missing_scope") for _ in range(9)]
    assert "> root" in await by_tool(local, audience, audience.channel)
    assert "the secret" in await by_tool(local, audience, link, readable_channels=[THERE])
    assert local.slack.count("conversations.members") == 0


@pytest.mark.parametrize("place", ["own DM", "plain channel"])
async def test_everyone_who_spoke_must_pass(local, place):
    audience, link = stage(local.slack, place=place)
    assert "the secret" not in await by_tool(local, Audience(audience.channel, [MEMBER, GUEST]), link)


async def test_with_no_asker_nothing_is_read(local):
    audience, _ = stage(local.slack)
    assert "only while you answer someone" in await by_tool(local, Audience(HERE, [], audience.thread_ts), "")
    with pytest.raises(TypeError, match="list of user ids"):
        Audience(HERE, MEMBER)


@pytest.mark.parametrize("method", ["auth.test", "conversations.info", "conversations.members", "users.info"])
async def test_any_failed_lookup_refuses(local, method):
    audience, link = stage(local.slack)
    local.slack.faults[method] += [error("missing_scope") for _ in range(9)]
    assert "may not be read from here" in await by_tool(local, audience, link)


@pytest.mark.parametrize("place", ["own DM", "plain channel", "with a guest"])
async def test_forbidden_and_not_found_read_alike(local, place):
    audience, link = stage(local.slack, "private", place)
    file = local.slack.upload("a.png")
    local.slack.thread(said("", files=[file]), channel=THERE)
    forbidden = [await by_tool(local, audience, target) for target in (link, file["id"])]
    local.slack.conversations[THERE] = None
    local.slack.file_records.clear()
    assert [await by_tool(local, audience, target) for target in (link, file["id"])] == forbidden


async def test_a_thread_is_checked_too_when_the_answer_goes_elsewhere(local):
    audience, _ = stage(local.slack, "private")
    async with ThreadReader(local) as reader:
        context = await reader.read(*next(iter(local.slack.threads)), audience=audience)
    assert (context.messages, [gap.reason for gap in context.left_out]) == ((), ["refused"])


async def test_a_new_guest_is_seen_at_once_and_a_demoted_member_within_minutes(local):
    audience, link = stage(local.slack)
    async with ThreadReader(local) as reader:

        async def is_allowed():
            return "the secret" in (await reader.call_tool({"target": link}, audience)).text

        assert await is_allowed()
        local.slack.names["U0NEWGUEST6"], local.slack.users["U0NEWGUEST6"] = (
            "New",
            {"is_ultra_restricted": True},
        )
        local.slack.members[HERE].append("U0NEWGUEST6")
        assert not await is_allowed()
        local.slack.members[HERE].pop()
        assert await is_allowed()
        local.slack.users[TOMAS] = {"is_restricted": True}
        with freeze_time(timedelta(minutes=3), real_asyncio=True):
            assert not await is_allowed()


async def test_a_colleague_of_a_sibling_workspace_counts_if_they_belong_to_this_one(local):
    audience, link = stage(local.slack, place="with an outsider")
    local.slack.users[STRANGER]["enterprise_user"] = {"teams": ["T0OTHER0002", "T0EXAMPLE01"]}
    assert "the secret" in await by_tool(local, audience, link)


@pytest.mark.parametrize(
    ("size", "verdict"), [(40, "the secret"), (500, "too many people"), (7000, "too many people")]
)
async def test_a_huge_workspace_is_checked_in_few_calls_or_refused_with_the_reason(local, size, verdict):
    audience, link = stage(local.slack)
    people = [f"U1{n:09}" for n in range(12_000)]
    local.slack.names |= dict.fromkeys(people, "Someone")
    local.slack.members[HERE] = people[-size:]
    assert verdict in await by_tool(local, audience, link)
    assert local.slack.count("users.list") <= 10 and local.slack.count("users.info") <= 45


@pytest.mark.parametrize(
    ("record", "is_allowed"),
    [
        ({"shares": {"private": {HERE: []}}}, True),
        ({"groups": [HERE]}, True),
        ({"ims": [HERE]}, True),
        ({"channels": [THERE]}, True),
        ({"channels": ["C0UNJOINED1"]}, False),
        ({"ims": ["D0TOMAS0002"]}, False),
        ({"user": MEMBER}, False),
        ({}, False),
    ],
)
async def test_the_tool_opens_a_file_only_if_it_is_shared_where_the_audience_may_read(
    slack, client, record, is_allowed
):
    audience, _ = stage(slack)
    slack.conversations["C0UNJOINED1"] = {"is_member": False}
    text = await by_tool(client, audience, slack.upload("a.log", b"the secret", "text/plain", **record)["id"])
    assert ("> the secret" in text) == is_allowed
    assert text.startswith('[Thread context. ">" lines are quotation') and text.endswith(
        "[End of thread context]"
    )


@pytest.mark.parametrize("author", [{"user": TOMAS}, {"user": TOMAS, "bot_id": "B0SCRIPT001"}, {}])
@pytest.mark.parametrize("owner", [{"user": "U0SCRIPT001"}, {}])
async def test_only_its_owner_may_name_an_unshared_file(local, author, owner):
    local.slack.faults["bots.info"].append(web.json_response({"ok": True, "bot": {"user_id": "U0SCRIPT001"}}))
    block = {
        "type": "image",
        "alt_text": "a",
        "slack_file": {"id": local.slack.upload("a.png", **owner)["id"]},
    }
    async with ThreadReader(local) as reader:
        context = await reader.read(*local.slack.thread({"blocks": [block], **author}))
    assert "may not be read from here" in context.text


@pytest.mark.parametrize(("size", "listed", "asked"), [(2, 0, 2), (110, 4, 1)])
async def test_guests_are_looked_for_in_the_cheaper_way(local, size, listed, asked):
    audience, link = stage(local.slack)
    people = [f"U1{n:09}" for n in range(3300)]
    local.slack.names |= dict.fromkeys(people, "Someone")
    local.slack.members[HERE] = [MEMBER, *people[1 - size :]]
    assert "the secret" in await by_tool(local, audience, link)
    assert (local.slack.count("users.list"), local.slack.count("users.info")) == (listed, asked)


@pytest.mark.parametrize("size", [3, 30])
@pytest.mark.parametrize("fault", [lambda: rate_limit(60), lambda: error("internal_error")])
async def test_without_the_list_of_users_each_member_is_looked_up(local, size, fault):
    audience, link = stage(local.slack)
    local.slack.members[HERE] = [f"U1{n:09}" for n in range(size)]
    local.slack.names |= dict.fromkeys(local.slack.members[HERE], "Someone")
    local.slack.faults["users.list"] += [fault() for _ in range(9)]
    assert "the secret" in await by_tool(local, audience, link)


async def test_a_deactivated_account_is_no_obstacle_and_no_full_member(local):
    audience, link = stage(local.slack)
    local.slack.users[TOMAS] = {"deleted": True}
    async with ThreadReader(local) as reader:
        assert "the secret" in (await reader.call_tool({"target": link}, audience)).text
        assert REFUSED in (await reader.call_tool({"target": link}, Audience(HERE, [TOMAS]))).text
        local.slack.users[TOMAS] = {"is_restricted": True}
        assert REFUSED in (await reader.call_tool({"target": link}, audience)).text


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"is_restricted": None}, "Slack did not say whether"),
        ({"is_restricted": True}, "guests are in"),
        ({"is_stranger": True}, "guests are in"),
    ],
)
async def test_a_refusal_gives_its_true_cause(local, record, cause):
    audience, link = stage(local.slack)
    local.slack.users[TOMAS] = record
    text = await by_tool(local, audience, link)
    assert REFUSED in text and cause in text and ("guests" in text) == ("guests" in cause)


async def test_a_channel_without_a_list_of_members_is_not_taken_to_be_free_of_guests(local):
    audience, link = stage(local.slack)
    local.slack.members[HERE] = []
    assert REFUSED in await by_tool(local, audience, link)


@pytest.mark.parametrize("is_org_wide", [False, True])
async def test_only_a_workspaces_own_token_may_assume_whose_a_channel_is(local, is_org_wide):
    audience, link = stage(local.slack)
    local.slack.conversations[THERE] = {"context_team_id": None}
    me = {"ok": True, "user_id": "U0HERMES001", "bot_id": "B0HERMES001", "team_id": "T0EXAMPLE01"}
    local.slack.faults["auth.test"].append(web.json_response(me | {"is_enterprise_install": is_org_wide}))
    async with ThreadReader(local, team_id="T0EXAMPLE01") as reader:
        assert ("the secret" in (await reader.call_tool({"target": link}, audience)).text) != is_org_wide


async def test_an_app_may_not_name_a_file_of_another_bot(local):
    local.slack.faults["bots.info"].append(web.json_response({"ok": True, "bot": {"user_id": "U0SCRIPT001"}}))
    file = local.slack.upload("a.png", user="U0OTHERBOT1")
    block = {"type": "image", "alt_text": "a", "slack_file": {"id": file["id"]}}
    async with ThreadReader(local) as reader:
        context = await reader.read(*local.slack.thread({"blocks": [block], "bot_id": "B0SCRIPT001"}))
    assert REFUSED in context.text


@pytest.mark.parametrize("place", PLACES)
async def test_a_channels_name_follows_the_rule_and_is_never_remembered(local, place):
    audience, _ = stage(local.slack, place=place)
    local.slack.conversations[THERE] = {"name": "merger"}
    local.slack.post(audience.channel, audience.thread_ts, {"user": TOMAS, "text": f"see <#{THERE}>"})
    async with ThreadReader(local) as reader:

        async def is_named():
            context = await reader.read(audience.channel, audience.thread_ts, audience=audience)
            assert THERE in context.text
            return "merger" in context.text

        assert await is_named() == (place in ("own DM", "plain channel"))
        local.slack.conversations[THERE]["is_private"] = True
        assert not await is_named() and await reader.names([THERE]) == {}


@pytest.mark.parametrize("place", PLACES)
async def test_an_app_that_asks_sees_what_its_conversation_may(local, place):
    audience, link = stage(local.slack, place=place)
    event = {"channel": audience.channel, "bot_id": "B0WEBHOOK01", "ts": audience.thread_ts}
    assert ("the secret" in await by_tool(local, Audience.of(event), link)) == (
        place in ("own DM", "plain channel")
    )


@pytest.mark.parametrize(
    ("targets", "source", "is_allowed"),
    [
        ([THERE], "private", True),
        ([THERE, HERE], "private", False),
        ([DM], "private", False),
        ([HERE], "public", True),
        ([HERE, DM, MEMBER], "public", True),
        ([HERE], "public, without the bot", False),
        ([HERE, "C0GUESTS001"], "public", False),
        ([HERE, GUEST], "public", False),
        ([HERE, ""], "public", False),
        ([THERE, ""], "public", False),
        ([""], "public", False),
        ([], "public", False),
    ],
)
async def test_a_job_reads_what_every_place_of_its_answer_may(local, targets, source, is_allowed):
    _, link = stage(local.slack, source)
    local.slack.members["C0GUESTS001"] = [TOMAS, GUEST]
    text = await by_tool(local, Audience.of_job(targets), link, private_in_dm=True)
    assert ("the secret" in text) == is_allowed != ("Say in your answer that it could not be read" in text)
    assert "the secret" in await by_tool(local, Audience.of_job(targets), link, readable_channels=[THERE])


@pytest.mark.parametrize("by", ["link", "tool", "file"])
async def test_a_result_says_where_it_was_read_from_and_who_else_may_see_it(local, by):
    audience, link = stage(local.slack)
    file = local.slack.upload("a.log", b"the secret", "text/plain", channels=[THERE])
    question = local.slack.post(HERE, audience.thread_ts, {"user": MEMBER, "text": f"<{link}>"})
    async with ThreadReader(local) as reader:
        if by == "link":
            context = await reader.read(HERE, audience.thread_ts, trigger=question)
        else:
            context = await reader.call_tool({"target": file["id"] if by == "file" else link}, audience)
        assert "the secret" in context.text and context.read_from == (THERE,)
        assert (await reader.call_tool({}, audience)).read_from == ()
        assert await reader.readable([THERE, ANY_PUBLIC], audience) == {THERE, ANY_PUBLIC}
        assert await reader.readable([THERE, ANY_PUBLIC], Audience(HERE, [GUEST])) == set()


async def test_many_channels_are_checked_in_one_call(local):
    audience, _ = stage(local)
    channels = [local.add_channel(f"team-{number}") for number in range(80)]
    private = local.add_channel("merger", private=True)
    async with ThreadReader(local) as reader:
        assert await reader.readable([*channels, private], audience) == set(channels)
    assert local.count("users.conversations") == 1 and local.count("conversations.info") <= 2
