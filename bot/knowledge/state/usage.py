"""Counts questions and votes by week, with no question's text and no asker's ID."""

import secrets
from datetime import date, timedelta

import numpy as np
from sqlite_utils import Database

from bot.identity import digest
from bot.models import PassedOnQuestion, QuestionOutcome, Usage, WeekUsage
from bot.redaction import redact

_PASSED_ON_DAYS = 90


def record_question(
    db: Database, today: date, asker: str, outcome: QuestionOutcome, seconds: float
) -> None:
    """Adds one to the week's questions with this outcome and about this duration."""
    week = _week_of(today)
    rounded = round(float(f"{max(0.0, seconds):.2g}"), 2)
    db.execute(
        "INSERT INTO questions VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
        [week, outcome, rounded],
    )
    # The salt is erased with the hashes when the week ends, and only their count stays.
    db.execute("INSERT OR IGNORE INTO salts VALUES (?, ?)", [week, secrets.token_hex(16)])
    (salt,) = db.execute("SELECT salt FROM salts WHERE week = ?", [week]).fetchone()
    query = "INSERT OR IGNORE INTO asker_hashes VALUES (?, ?)"
    if db.execute(query, [week, digest(salt, asker)]).rowcount:
        query = "INSERT INTO askers VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1"
        db.execute(query, [week])


def record_route(db: Database, route: str) -> None:
    """Adds one to the questions that came this way."""
    query = "INSERT INTO routes VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1"
    db.execute(query, [route])


def record_feedback(db: Database, today: date, helpful: bool, once: str) -> None:
    """Stores a vote, in place of an earlier one with the same `once`."""
    vote = {"hash": digest(once), "week": _week_of(today), "helpful": helpful}
    db.table("votes").insert(vote, replace=True)


def pass_on(db: Database, today: date, question: str) -> None:
    """Stores a question with its day, and nothing about its asker."""
    db.execute(
        """INSERT INTO passed_on (question, day, times) VALUES (?1, ?2, 1)
           ON CONFLICT DO UPDATE SET day = ?2, times = times + 1""",
        [" ".join(question.split()), today.isoformat()],
    )


def passed_on_questions(db: Database) -> list[str]:
    """Returns the text of every question that is kept."""
    return [row["question"] for row in db.table("passed_on").rows]


def delete_expired(db: Database, today: date) -> None:
    """Deletes old questions, and what told earlier weeks' askers apart."""
    db.table("passed_on").delete_where("day < ?", [_oldest_passed_on(today)])
    for name in ("salts", "asker_hashes"):
        db.table(name).delete_where("week < ?", [_week_of(today)])


def usage(db: Database, today: date) -> Usage:
    """Returns the figures of every week in which the bot was used, and their totals."""
    mondays = db.execute("SELECT week FROM questions UNION SELECT week FROM votes ORDER BY 1 DESC")
    weeks = [_week_usage(db, monday) for (monday,) in mondays.fetchall()]
    passed_on = db.table("passed_on").rows_where(
        "day >= ?", [_oldest_passed_on(today)], order_by="day DESC, question"
    )
    return Usage(
        questions=sum(week.questions for week in weeks),
        unanswered=sum(week.unanswered for week in weeks),
        unsure=sum(week.unsure for week in weeks),
        helpful=sum(week.helpful for week in weeks),
        not_helpful=sum(week.not_helpful for week in weeks),
        weeks=weeks,
        routes=dict(db.execute("SELECT route, count FROM routes ORDER BY route").fetchall()),
        passed_on=[
            # An older release stored them with their secrets.
            PassedOnQuestion(question=redact(row["question"]), day=row["day"], times=row["times"])
            for row in passed_on
        ],
    )


def _week_usage(db: Database, week: str) -> WeekUsage:
    rows = list(db.table("questions").rows_where("week = ?", [week]))
    seconds = np.repeat([row["seconds"] for row in rows], [row["count"] for row in rows])
    median = slow = None
    if rows:
        median, slow = np.percentile(seconds, [50, 95], method="inverted_cdf").tolist()
    votes = db.table("votes")
    return WeekUsage(
        week=date.fromisoformat(week),
        questions=len(seconds),
        askers=sum(row["count"] for row in db.table("askers").rows_where("week = ?", [week])),
        unanswered=sum(row["count"] for row in rows if row["outcome"] == "unanswered"),
        unsure=sum(row["count"] for row in rows if row["outcome"] == "unsure"),
        helpful=votes.count_where("week = ? AND helpful", [week]),
        not_helpful=votes.count_where("week = ? AND NOT helpful", [week]),
        median_seconds=median,
        p95_seconds=slow,
    )


def _week_of(day: date) -> str:
    return (day - timedelta(days=day.weekday())).isoformat()


def _oldest_passed_on(today: date) -> str:
    return (today - timedelta(days=_PASSED_ON_DAYS)).isoformat()
