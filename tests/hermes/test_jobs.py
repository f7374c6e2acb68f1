"""Scheduled jobs and apps read for the places that their answers go."""

import json

import pytest

from slack_context.access import REFUSED
from slack_context.hermes.rehearsal.gateway import typed
from slack_context.hermes.rehearsal.slack import ASKER, BOT_TOKEN

from ..conftest import fakes
from ..support.access import stage_place
from ..support.commands import gateway_for, run_in_hermes
from ..support.messages import TOMAS, app, said

pytestmark = [pytest.mark.slow, pytest.mark.usually_on("0.19", "0.22"), pytest.mark.xdist_group("automated")]

# What a gateway under systemd does for each job.
_IN_A_WORKER = """
import json, pathlib, subprocess, sys, time
from cron.executions import create_execution, mark_execution_handoff_pending
from cron.jobs import claim_job_for_fire
from hermes_constants import get_hermes_home
job = claim_job_for_fire({job!r}, return_job=True)
job["execution_id"] = create_execution(job["id"], source="builtin")["id"]
mark_execution_handoff_pending(job["execution_id"])
pathlib.Path("job.json").write_text(json.dumps(dict(job=job, profile_home=str(get_hermes_home()))))
options = ["--external-worker-file", "job.json", "--ack-file", "job.ready"]
worker = subprocess.Popen([sys.executable, "-m", "cron.scheduler", *options])
# It then waits for a gateway to deliver the answer.
while worker.poll() is None and not list(get_hermes_home().glob("cron/output/*/*.md")):
    time.sleep(0.05)
worker.kill()
"""


@pytest.fixture(scope="session")
def automated(target, tmp_path_factory):
    """It lets apps in, and its agent can run jobs."""
    config = {
        "platform_toolsets": {"slack": ["cronjob", "session_search"], "cron": ["skills"]},
        "tools": {"tool_search": {"enabled": "off"}},
        "cron": {"preflight": False},
        "variables": {"SLACK_ALLOW_BOTS": "mentions"},
    }
    with (
        fakes() as both,
        gateway_for(*target, tmp_path_factory.mktemp("automated"), *both, **config) as gateway,
    ):
        yield gateway


def schedule(gateway, *deliveries, **fields):
    """One job for each `deliver`. Mira is on record as having made them in her own DM."""
    origin = {"platform": "slack", "chat_id": stage_place(gateway.slack, "own DM", ASKER), "user_id": ASKER}
    options = {"origin": origin, **fields}
    code = f"""import json; from cron.jobs import create_job
jobs = [create_job("write the digest", "every 1d", deliver=each, **{options!r}) for each in {deliveries!r}]
print(json.dumps([job["id"] for job in jobs]))"""
    return json.loads(run_in_hermes(gateway, code))


def run_by_hand(gateway, job, *channels):
    """Mira runs a job from her own DM, where she may read much. Returns its last request to the model."""
    model, earlier = gateway.model, len(gateway.model.prompts)
    thread = gateway.slack.thread(said("hi"), channel=stage_place(gateway.slack, "own DM", ASKER))
    run = ("cronjob_manage" if gateway.minor > 20 else "cronjob", {"action": "run", "job_id": job})
    reads = [("slack_read", {"target": channel}) for channel in channels]

    def next_call(messages):
        # From 0.22 the job runs beside the turn, so each is told by its own words.
        if messages[-1]["role"] == "user" and "run it now" in messages[-1]["content"]:
            return run
        first = next(message for message in messages if message["role"] == "user")
        return reads.pop(0) if reads and "write the digest" in first["content"] else None

    model.next_call = next_call
    gateway.send(*thread, typed(ASKER, "run it now"))
    prompt = gateway.wait_for(lambda: last_of_job(model.prompts[earlier:]), "the job's answer")
    gateway.wait_for_reply(*thread, "Answer number")
    del model.next_call
    return prompt


def last_of_job(prompts):
    return next((p for p in prompts if "write the digest" in p.text and p.results and not p.call), None)


def verdicts(prompt):
    assert all(("the news" in text) != (REFUSED in text) for text in prompt.result_texts), prompt.result_texts
    return ["the news" in text for text in prompt.result_texts]


def stage_channels(slack):
    public, private = (slack.thread(said("the news", TOMAS))[0] for _ in range(2))
    slack.conversations[private] = {"is_private": True}
    return public, private


def test_a_job_reads_what_every_target_may_and_never_what_its_starter_may(automated):
    if automated.minor < 18:
        pytest.skip("this Hermes runs a job only when it is due")
    slack = automated.slack
    public, private = stage_channels(slack)
    plain, with_guest = (stage_place(slack, place, ASKER) for place in ("plain channel", "with a guest"))
    table = {
        f"slack:{private}": [True, True],
        f"slack:{plain},slack:{private}": [True, False],
        f"slack:{plain},slack:{with_guest}": [False, False],
        f"slack:{plain},telegram:1234": [False, False],
        "local": [False, False],
    }
    # An agent that makes a job is told to list its toolsets, and cannot know ours.
    jobs = schedule(automated, *table, enabled_toolsets=["skills"])
    prompts = [run_by_hand(automated, job, public, private) for job in jobs]
    assert dict(zip(table, map(verdicts, prompts), strict=True)) == table
    reasons = ("guests are in", "outside Slack", "no Slack conversation")
    assert all(why in prompt.result_texts[0] for why, prompt in zip(reasons, prompts[2:], strict=True))
    if automated.minor >= 20:
        # Hermes tells Mira how each run ended, and she may not read what the first one read.
        def told(job):
            return automated.prompt_with(f"({job}) finished").text

        assert ["Withheld" in told(job) for job in jobs] == [True, False, False, False, False]
        automated.settle()
    # What the first job read in its private target cannot be found from elsewhere.
    automated.model.script.append(("session_search", {"query": "news", "role_filter": "tool", "limit": 10}))
    dm = slack.thread(said("hi"), channel=stage_place(slack, "own DM", TOMAS))
    (found,) = automated.ask(*dm, "any?", user=TOMAS).result_texts
    assert [job for job in jobs if job in found] == [jobs[1]]


@pytest.mark.usually_on("0.22")
def test_a_job_in_another_process_reads_too(new_gateway, target):
    gateway = new_gateway(*target)
    if target[1] == "patch" and gateway.minor < 22:
        pytest.skip("outside its gateway, this Hermes loads the patch only to deliver the answer")
    public, private = stage_channels(gateway.slack)
    here = stage_place(gateway.slack, "plain channel", ASKER)
    (gateway.home / ".env").write_text(f"SLACK_BOT_TOKEN={BOT_TOKEN}\nSLACK_ALLOWED_USERS={TOMAS}\n")
    (job,) = schedule(gateway, f"slack:{here}")
    gateway.model.script += [("slack_read", {"target": channel}) for channel in (public, private)]
    tick = f"import cron; cron.trigger_job({job!r}); cron.tick()"
    run_in_hermes(gateway, _IN_A_WORKER.format(job=job) if gateway.minor >= 22 else tick)
    prompt = last_of_job(gateway.model.prompts)
    assert verdicts(prompt) == [True, False]
    assert "unverified" not in prompt.result_texts[0]


@pytest.mark.parametrize(
    ("place", "allowed"), [("plain channel", [True, False]), ("with a guest", [False, False])]
)
def test_an_app_that_is_let_in_sees_what_the_conversation_may(automated, place, allowed):
    if automated.minor < 18:
        pytest.skip("this Hermes lets in no app that lacks a user")
    model, earlier = automated.model, len(automated.model.prompts)
    model.script += [("slack_read", {"target": channel}) for channel in stage_channels(automated.slack)]
    here = stage_place(automated.slack, place, ASKER)
    root = automated.send(here, None, app("<@U0HERMES001> disk full, look into it"))
    prompt = automated.wait_for(
        lambda: next((p for p in model.prompts[earlier:] if not p.call), None), "a turn"
    )
    automated.wait_for_reply(here, root["ts"], prompt.answer)
    assert verdicts(prompt) == allowed
