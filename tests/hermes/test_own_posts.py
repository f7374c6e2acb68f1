"""Of the posts under the agent's identity, a session is shown those that it did not write."""

import pytest

from slack_context.hermes.rehearsal.gateway import typed
from slack_context.hermes.rehearsal.slack import ASKER, HOME_TEAM

from ..support.commands import run_in_hermes
from ..support.messages import TOMAS, alarm, ours
from ..support.releases import SIMULATION


def own_posts(gateway, thread):
    return [post for post in gateway.slack.threads[thread] if post.get("user") == HOME_TEAM.bot_user]


def quoted(text):
    return [line for line in text.splitlines() if line.startswith((">", "[attached"))]


def test_a_split_answer_an_upload_and_a_commands_reply_never_come_back(gateway):
    thread, report = gateway.slack.thread(alarm()), gateway.home / "cache" / "documents" / "report.pdf"
    report.parent.mkdir(parents=True, exist_ok=True)
    report.write_text("a report")
    gateway.model.addition = "".join(f" {n**3:x}" for n in range(4_500)) + f"\nMEDIA:{report}"
    gateway.send(*thread, typed(ASKER, "<@U0HERMES001> write it up"))
    gateway.wait_for(lambda: any(post.get("files") for post in own_posts(gateway, thread)), "the upload")
    gateway.model.addition = ""
    gateway.settle()
    gateway.command(*thread, "status")
    assert len(own_posts(gateway, thread)) >= 4
    gateway.slack.post(*thread, ours("Backup failed"))
    text = gateway.ask(*thread, "why did that fail?").text
    assert quoted(text) == ["> !status", "> Backup failed"]


@pytest.mark.slow
def test_a_background_task_cannot_read_and_its_answer_is_shown(gateway):
    thread = gateway.slack.thread(alarm())
    gateway.ask(*thread, "what broke?")
    earlier = len(gateway.model.prompts)
    gateway.model.script.append(("slack_read", {"target": thread[0]}))
    gateway.command(*thread, "bg look into it")
    last = gateway.wait_for(
        lambda: next((p for p in gateway.model.prompts[earlier:] if p.results), None), "it"
    )
    assert "works only while you answer someone" in last.result_texts[0]
    gateway.wait_for_reply(*thread, last.answer)
    assert last.answer in gateway.ask(*thread, "what did it find?").text


def schedule_jobs(gateway, thread):
    """Two jobs that post in the thread: a script that is due and waits for a file, and an agent."""
    script = gateway.home / "scripts" / "backup.py"
    script.parent.mkdir(exist_ok=True)
    script.write_text(
        f"import os, time\nwhile not os.path.exists({str(gateway.home / 'go')!r}): time.sleep(0.05)\n"
        "print('Backup failed')"
    )
    code = f"""
from cron.jobs import create_job, trigger_job
here = dict(deliver="origin", origin=dict(platform="slack", chat_id={thread[0]!r}, thread_id={thread[1]!r}))
trigger_job(create_job("", "every 1h", script="backup.py", no_agent=True, **here)["id"])
toolsets = ["skills", "slack_context"]
print(create_job("a job's question", "every 1h", "digest", enabled_toolsets=toolsets, **here)["id"])"""
    return run_in_hermes(gateway, code)


@pytest.mark.slow
@pytest.mark.usually_on("0.19", SIMULATION)
def test_cron_and_another_users_session_are_shown_across_a_restart(new_gateway, target):
    gateway = new_gateway(
        *target,
        thread_sessions_per_user=True,
        streaming={"enabled": True},
        display={"tool_progress": "all", "platforms": {"slack": {"tool_progress": "all", "streaming": True}}},
        platform_toolsets={"slack": ["terminal", "cronjob"]},
        approvals={"mode": "manual"},
        tools={"tool_search": {"enabled": "off"}},
    )
    slack, model = gateway.slack, gateway.model
    thread = slack.thread(alarm())
    with gateway:
        # Progress, an approval prompt, a command's reply and a streamed answer.
        model.script.append(("terminal", {"command": f"rm -rf {gateway.scratch / 'nothing'}"}))
        gateway.send(*thread, typed(ASKER, "<@U0HERMES001> clean up"))
        gateway.wait_for_reply(*thread, "pprov")
        gateway.command(*thread, "deny")
        gateway.wait_for_reply(*thread, "Answer number")
        assert len(own_posts(gateway, thread)) >= 3
        to_tomas = gateway.ask(*thread, "a question of my own", user=TOMAS).answer
    job = schedule_jobs(gateway, thread)
    # Without this, Hermes would resume both sessions by itself.
    (gateway.home / ".clean_shutdown").touch()
    with gateway:
        model.may_answer.clear()
        gateway.send(*thread, typed(ASKER, "<@U0HERMES001> slow question"))
        text = gateway.prompt_with("slow question").text
        assert quoted(text) == ["> !deny", "> @hermes a question of my own", f"> {to_tomas}"]
        (gateway.home / "go").touch()
        gateway.wait_for_reply(*thread, "Backup failed")
        # This one is acknowledged as busy.
        gateway.send(*thread, typed(ASKER, "<@U0HERMES001> still there?"))
        gateway.settle(0.5)
        model.may_answer.set()
        gateway.wait_for(lambda: "still there?" in model.prompts[-1].conversation, "the follow-up")
        # Hermes may repeat that request, so the last one is looked up each time.
        gateway.wait_for(lambda: model.prompts[-1].answer in str(own_posts(gateway, thread)), "its answer")
        gateway.settle()
        prompt = gateway.ask(*thread, "why did that fail?")
        assert [prompt.conversation.count(once) for once in ("> Backup failed", "> Answer number")] == [1, 1]
        assert "⚡" not in prompt.conversation
        # From 0.18 the agent can run a job at once, and that job inherits its turn's context.
        if gateway.minor >= 18:
            assert_a_job_run_from_a_turn_is_no_part_of_it(gateway, thread, job)


def assert_a_job_run_from_a_turn_is_no_part_of_it(gateway, thread, job):
    model, earlier = gateway.model, len(gateway.model.prompts)
    model.reflexes = {
        "run the digest": (
            "cronjob_manage" if gateway.minor > 20 else "cronjob",
            {"action": "run", "job_id": job},
        ),
        "": ("slack_read", {"target": thread[0]}),
    }
    gateway.send(*thread, typed(ASKER, "<@U0HERMES001> run the digest"))
    gateway.wait_for_reply(*thread, "Cronjob Response: digest")
    gateway.settle(1)
    model.reflexes = {}
    assert any(prompt.results and "a job's question" in prompt.text for prompt in model.prompts[earlier:])
    assert "> Cronjob Response: digest" in gateway.ask(*thread, "what did it say?").conversation
