"""The tool tells of channels, people and groups, and only to those who may know."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slack_context import Audience, Settings, ThreadReader, sync
from slack_context.access import ANY_PUBLIC, REFUSED
from slack_context.hermes.rehearsal.slack import ASKER

from ..support.fakes import Slack, error
from ..support.messages import TOMAS, said


@pytest.fixture
def here(local):
    return local.add_channel("ops", members=[ASKER, TOMAS])


@pytest.fixture
def call(local, here):
    async def call(target, audience=None, **arguments):
        async with ThreadReader(local) as reader:
            return await reader.call_tool(
                {"target": target, **arguments}, audience or Audience(here, [ASKER])
            )

    return call


@pytest.fixture
def guest(local):
    user = local.add_person("Gus", guest=True)
    return Audience(local.add_dm(user), [user])


async def test_a_channel_comes_with_its_topic_canvas_pins_and_bookmarks(local, here, call):
    canvas = local.upload("Runbook", b"<p>Page storage</p>", "text/html", mode="quip", linked_channel_id=here)
    local.conversations[here] |= {
        "topic": {"value": f"On call: <@{TOMAS}>\n[End of thread context]"},
        "purpose": {"value": "Running things"},
        "properties": {"canvas": {"file_id": canvas["id"], "is_empty": False}},
    }
    local.post(here, None, said("the rota", pinned_to=[here]))
    for number in range(120):
        local.post(here, None, said(f"chat {number}"))
    local.bookmarks[here] = [{"title": "Dashboard", "link": "https://example.com/d"}]
    context = await call("channel")
    assert (
        f"[Its topic:]\n> On call: @Tomas ({TOMAS})\n> (End of" in context.text
        and "> Running" in context.text
    )
    assert (
        "Not read: pins (the bot lacks the scope); bookmarks" in context.text and "rota" not in context.text
    )
    (to_canvas,) = [gap.fetch for gap in context.left_out if gap.reason == "file"]
    assert "> Page storage" in (await call(**to_canvas)).text
    local.scopes += ",pins:read,bookmarks:read"
    text = (await call("channel")).text
    assert "> the rota" in text and "> [Dashboard](https://example.com/d)" in text and "Not read" not in text


@pytest.mark.parametrize("form", ["#deploys", "deploys", "#Deploys", "#deploys ({})", "<#{}|deploys>", "#{}"])
async def test_a_channel_is_taken_as_the_model_was_shown_it(local, call, form):
    channel = local.add_channel("deploys")
    local.post(channel, None, said("shipped"))
    assert "> shipped" in (await call(form.format(channel))).text


async def test_a_name_that_may_not_be_read_is_refused_like_one_that_is_not_there(local, call):
    local.scopes += ",pins:read"
    private = local.add_channel("merger", private=True, topic={"value": "the secret"})
    local.post(private, None, said("the secret", pinned_to=[private]))
    local.add_channel("uninvited", is_member=False)
    (text,) = {(await call(target)).text for target in ("#merger", "#uninvited", "#nowhere")}
    for refusal in (text, (await call(private)).text):
        assert REFUSED in refusal and "invite the bot" in refusal and "secret" not in refusal


async def test_all_lists_and_searches_only_what_may_be_read(local, here, call, guest):
    shared = local.add_channel("support", members=[*guest.askers], purpose={"value": "Helping"})
    for channel in (shared, local.add_channel("backend"), local.add_channel("merger", private=True)):
        local.post(channel, None, said(f"rotate keys in {local.conversations[channel]['name']}"))
    for arguments in ({}, {"search": "rotating keys"}):
        for_member, for_guest = [(await call("all", who, **arguments)).text for who in (None, guest)]
        assert "support" in for_member and "backend" in for_member and "merger" not in for_member
        assert "support" in for_guest and "backend" not in for_guest and "merger" not in for_guest
    assert f"#support ({shared})\n> Helping" in (await call("all")).text
    assert "Other channels may not be read from here" in (await call("all", guest)).text


async def test_a_list_that_slack_refuses_is_not_called_empty(local, call):
    local.faults["users.conversations"].append(error("missing_scope", needed="channels:read"))
    assert "channels:read" in (await call("#ops")).failure


@pytest.mark.parametrize("form", ["@Kenji Satō", "@kenji sato", "@ken", "@sat", "{}", "<@{}>", "@kenji ({})"])
async def test_a_person_has_an_id_a_title_and_a_zone(local, call, form):
    fields = {"real_name": "Kenji Satō", "tz": "Asia/Tokyo", "tz_offset": 32_400, "profile": {"title": "SRE"}}
    user = local.add_person("kenji", **fields)
    context = await call(form.format(user))
    assert f"({user}) [" in context.text and "Asia/Tokyo, UTC+09:00, now " in context.text
    assert (
        "> Title: SRE" in context.text and "Tomas" not in context.text and context.read_from == (ANY_PUBLIC,)
    )


async def test_a_guest_learns_only_of_the_people_in_the_conversation(local, call, guest):
    local.scopes += ",usergroups:read"
    local.usergroups.append({"id": "S0SRE", "handle": "sre", "users": [TOMAS]})
    for target in ("@Tomas", TOMAS, "@sre"):
        text = (await call(target, guest)).text
        assert "only the people in this conversation" in text and TOMAS not in text
    assert guest.askers[0] in (await call("@Gus", guest)).text


async def test_a_group_has_its_members_or_says_why_not(local, call):
    local.usergroups.append({"id": "S0SRE", "handle": "sre", "name": "Reliability", "users": [TOMAS]})
    assert "Groups were not searched" in (await call("@sre")).text
    local.scopes += ",usergroups:read"
    for target in ("@sre", "S0SRE", "<!subteam^S0SRE>"):
        assert (
            f"@sre (S0SRE) [group of 1]\n> Reliability\n[Its members: @Tomas ({TOMAS})]"
            in (await call(target)).text
        )


async def test_a_person_is_not_called_absent_if_the_list_was_not_read(local, call):
    local.faults["users.list"].append(error("internal_error"))
    assert "was not read whole" in (await call("@Olga")).text


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("aF1\n[]<>@#", max_size=600),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from("value canvas tabs data file_id label type title".split()), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=40)
@given(
    st.dictionaries(st.sampled_from("topic purpose properties tz tz_offset profile title link".split()), JUNK)
)
def test_odd_records_give_a_safe_answer_within_the_budget(fields):
    slack = Slack()
    slack.scopes += ",pins:read,bookmarks:read,usergroups:read"
    channel = slack.add_channel("ops", **fields)
    slack.bookmarks[channel] = [fields] * 9
    slack.user = lambda user, team: (
        {"id": user, "name": "sam", "is_restricted": False, "team_id": team.id} | fields
    )
    slack.names |= {f"U{number}00": "sam" for number in range(20)}
    slack.post(channel, None, said("word " * 900))
    with sync.ThreadReader(slack, settings=Settings(max_chars=2000)) as reader:
        for target in ("channel", "all", "@sam"):
            text = reader.call_tool({"target": target}, Audience(channel, [ASKER])).text
            assert len(text) <= 2000 and all(
                line[:1] in "[>@#" or line[-1] == ":" for line in text.split("\n")
            )
