"""What Hermes's own records say about a thread. Nothing is written, and no message text is shown."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...cli.console import Failure
from ...formats.quoting import FRAME_END, FRAME_START
from ...model.refs import Ref
from ...payload import Node, mapping, string
from ...render.markdown import join, utc
from ..gateway.ledger import FLAT, Ledger, Receipt
from ..gateway.storage import read_json
from ..gateway.transcript import SUMMARY, is_stored_since, line_hashes, text_of

UNKNOWN = "unknown"

_JSON_CONTENT = "\0json:"
_OUTCOMES = {
    "nothing new": "nothing was new",
    "failed": "the read failed",
    "stock": "the read failed, so Hermes's own history was delivered",
    UNKNOWN: "no context (whether anything was new is unknown)",
}
_ENDINGS = {
    "compression": "compressed into a new session",
    "session_reset": "reset",
    "agent_close": f"closed, for a reason that is {UNKNOWN}",
    "suspended": "reset after a suspension",
    "idle": "reset for being idle",
    "daily": "reset by the daily policy",
}


def trace_thread(home: Path, thread: str, checkout: Path | None = None) -> Node:
    """If `home` holds no sessions, the home that `checkout` lies in is read instead."""
    homes = [home, checkout.resolve().parent] if checkout else [home]
    home = next((folder for folder in homes if (folder / "state.db").is_file()), home)
    ref = Ref.parse(thread)
    if not (ref and ref.root_ts):
        raise Failure(f"{thread!r} is not a link to a Slack message, or a ts such as 1773300793.100481.")
    channel, ts = ref.channel or None, ref.root_ts
    if not (home / "state.db").is_file():
        raise Failure(f"There is no state.db in {home}. Set HERMES_HOME, or pass --profile.")
    try:
        with _read_only(home / "state.db") as database:
            entries = {
                string(entry.get("session_id")): entry
                for key, entry in _routing(home, database)
                if {"slack", ts, channel or ts} <= set(key.split(":"))
            }
            ledger = Ledger(home)
            records = [ledger.load(key) for key in ledger.keys(channel, ts)]
            flat = map(ledger.load, ledger.keys(channel, FLAT))
            records += [record for record in flat if any(r.message_ts == ts for r in record.receipts)]
            known = [session for record in records for session in record.sessions]
            receipts = [receipt for record in records for receipt in record.receipts]
            rows = _sessions(database, [*entries, *known], channel, ts)
            sessions = [
                _session(row, entries.get(row["id"], {}))
                | {"turns": _turns(database, row["id"], receipts, is_grafted=row["id"] in known)}
                for row in rows
            ]
    except sqlite3.Error as error:
        raise Failure(f"{home / 'state.db'} could not be read: {error}") from None
    return {"thread_ts": ts, "channel": channel or UNKNOWN, "sessions": sessions}


@contextlib.contextmanager
def _read_only(path: Path) -> Iterator[sqlite3.Connection]:
    # Opening an idle database in write-ahead mode would create its log, even for a reader.
    with path.open("rb") as file:
        is_idle = file.read(19)[18:] == b"\2" and not path.with_name(path.name + "-wal").exists()
    uri = f"{path.resolve().as_uri()}?mode=ro{'&immutable=1' if is_idle else ''}"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
        database.row_factory = lambda cursor, row: {
            c[0]: v for c, v in zip(cursor.description, row, strict=True)
        }
        yield database


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {row["name"] for row in database.execute("SELECT name FROM pragma_table_info(?)", [table])}


def _routing(home: Path, database: sqlite3.Connection) -> Iterator[tuple[str, Node]]:
    """Each session key's current entry. Later versions keep these in the database."""
    for key, entry in read_json(home / "sessions" / "sessions.json").items():
        yield key, mapping(entry)
    if _columns(database, "gateway_routing"):
        for row in database.execute("SELECT session_key, entry_json FROM gateway_routing"):
            with contextlib.suppress(ValueError):
                yield row["session_key"], mapping(json.loads(row["entry_json"]))


def _sessions(database: sqlite3.Connection, ids: list[str], channel: str | None, ts: str) -> list[Node]:
    if "thread_id" in _columns(database, "sessions"):
        query = "SELECT id FROM sessions WHERE thread_id = ? AND chat_id = coalesce(?, chat_id)"
        ids += [row["id"] for row in database.execute(query, [ts, channel])]
    compressions = """SELECT child.id AS child, parent.id AS parent FROM sessions child
        JOIN sessions parent ON child.parent_session_id = parent.id
        WHERE parent.end_reason = 'compression' AND child.source = parent.source
        AND ? IN (child.id, parent.id)"""
    rows: dict[str, Node] = {}
    while ids:
        if (session := ids.pop()) not in rows:
            rows[session] = database.execute("SELECT * FROM sessions WHERE id = ?", [session]).fetchone() or {
                "id": session
            }
            ids += [known for pair in database.execute(compressions, [session]) for known in pair.values()]
    return sorted(rows.values(), key=lambda row: (row.get("started_at") or 0, row["id"]))


def _session(row: Node, entry: Node) -> Node:
    reason = string(row.get("end_reason"))
    if entry.get("suspended"):
        state = "suspended, so its next turn starts empty"
    elif reason or row.get("ended_at"):
        state = f"ended {utc(row.get('ended_at'))}: {_ENDINGS.get(reason, reason) or 'reason ' + UNKNOWN}"
    else:
        state = (
            ("current, and waiting to resume" if entry.get("resume_pending") else "current")
            if entry
            else UNKNOWN
        )
    return {
        "id": row["id"],
        "started": utc(row.get("started_at")) or UNKNOWN,
        "state": state,
        "began_after": _ENDINGS.get(cause := string(entry.get("auto_reset_reason")), cause) or None,
    }


def _turns(
    database: sqlite3.Connection, session: str, receipts: list[Receipt], *, is_grafted: bool
) -> list[Node]:
    """One for each prompt that Hermes stored, so a turn that never reached the session is not listed."""
    query = "SELECT * FROM messages WHERE session_id = ? AND role = 'user' ORDER BY id"
    turns = {}
    for row in database.execute(query, [session]):
        prompt = string(row["content"])
        if prompt.startswith(_JSON_CONTENT):
            prompt = text_of(json.loads(prompt.removeprefix(_JSON_CONTENT)))
        if SUMMARY.match(prompt):
            continue
        lines = set(line_hashes(prompt))
        matches = [r for r in receipts if r.line in lines and is_stored_since(row, r.received_at)]
        receipt = max(matches, key=lambda match: match.received_at, default=None)
        told = _from_receipt(receipt) if receipt else _without_receipt(prompt, is_grafted=is_grafted)
        # Compression stores some rows again.
        turns[row["timestamp"], prompt] = {
            "at": utc(row["timestamp"]) or UNKNOWN,
            "stored_at": row["timestamp"],
            **told,
        }
    return list(turns.values())


def _from_receipt(receipt: Receipt) -> Node:
    by = {"delivered": "slack-context", "stock": "stock Hermes"}.get(receipt.outcome)
    counts = {key: getattr(receipt, key) for key in ("characters", "messages", "images")}
    if receipt.outcome == "stock":
        counts |= {"messages": UNKNOWN, "images": UNKNOWN}
    return {"outcome": receipt.outcome, "context": bool(by), "by": by, **counts, "notes": receipt.notes}


def _without_receipt(prompt: str, *, is_grafted: bool) -> Node:
    """Stock Hermes and slack-context 0.1 keep no receipts. The markers around their context give its size."""
    start, end = prompt.find(FRAME_START), prompt.find(FRAME_END)
    size = end + len(FRAME_END) - start if 0 <= start < end else 0
    return {
        "outcome": "delivered" if size else UNKNOWN,
        "context": bool(size),
        "by": None if not size else "slack-context" if is_grafted else "stock Hermes",
        "characters": size,
        "messages": UNKNOWN if size else 0,
        "images": UNKNOWN if size else 0,
        "notes": [],
    }


def describe(trace: Node) -> str:
    lines = [f"Thread {trace['thread_ts']}, channel {trace['channel']}"]
    if not trace["sessions"]:
        lines.append(
            "No session is on record, and why is unknown. Hermes may never have been woken there,\n"
            "the session may have been pruned, or this may be a reply's ts and not the thread's."
        )
    for session in trace["sessions"]:
        origin = session["began_after"] and f" after the one before was {session['began_after']}"
        lines.append(f"\nSession {session['id']}, started {session['started']}{origin or ''}")
        lines += [line for turn in session["turns"] for line in _describe_turn(turn)] or [
            "  no turn is on record"
        ]
        lines.append(f"  state: {session['state']}")
    return "\n".join(lines)


def _describe_turn(turn: dict[str, Any]) -> list[str]:
    told = _OUTCOMES.get(turn["outcome"], UNKNOWN)
    if turn["outcome"] == "delivered":
        amounts = join(
            ", ",
            f"{turn['characters']:,} characters",
            *(f"{key}: {turn[key]}" for key in ("messages", "images")),
        )
        told = f"context delivered by {turn['by']}: {amounts}"
    return [f"  {turn['at']}  {told}", *(f"    {note}" for note in turn["notes"])]
