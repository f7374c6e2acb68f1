"""The state of a thread, and of the graft's trust in Hermes's hook."""

import asyncio
import gc
from types import SimpleNamespace

from slack_context import Audience
from slack_context.hermes.gateway.hook_trust import HookTrust
from slack_context.hermes.gateway.threads import RunningTurn, Threads


def place(channel="C1", thread="1.0"):
    return SimpleNamespace(chat_id=channel, thread_id=thread)


async def test_whoever_speaks_in_a_thread_joins_its_running_turn_however_many_threads_came_since():
    threads = Threads()
    arrival = SimpleNamespace(thread=threads.of(place()))
    turn = RunningTurn(arrival, Audience("C1", ["UMIRA"]), bool, asyncio.current_task(), None)
    arrival.thread.turns.add(turn)
    for number in range(1_000):
        threads.of(place(thread=f"2.{number}")).add_asker("UELSEWHERE")
    gc.collect()
    threads.of(place(channel="C2")).add_asker("UELSEWHERE")
    threads.of(place()).add_asker("UGUEST")
    assert turn.audience.askers == ("UMIRA", "UGUEST")


def test_each_path_to_the_hook_proves_itself_and_a_broken_hook_stays_so():
    idle = HookTrust.UNPROVEN.after_success(is_busy=False)
    assert (idle.briefs_early, idle.covers(is_busy=False), idle.covers(is_busy=True)) == (False, True, False)
    assert idle.after_success(is_busy=False) is idle
    assert idle.after_success(is_busy=True) is HookTrust.ALWAYS
    assert HookTrust.ALWAYS.after_doubt().briefs_early
    assert HookTrust.BROKEN.after_doubt().after_success(is_busy=False) is HookTrust.BROKEN
