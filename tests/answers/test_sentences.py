"""Questions as people type them, with no model, with the sentence model, and with both."""

import pytest

from bot import Precedent
from bot.settings import DEFAULT_MODEL, Settings
from tests.support import record, texts, write_records

REMARKS = {
    "retry": "Don't retry in handlers, because the client already does it with backoff.",
    "money": "Never keep money in a float. Use `Decimal`, or whole cents.",
    "tabs": "Indent with tabs in Makefiles, or make will refuse them.",
    "sleep": "Tests should not sleep. Wait for the condition instead.",
    "unqual": "Prefer `PointerType::getUnqual` when the address space is the default.",
    "sorting": "Sorting the keys keeps the output deterministic.",
    "warning": "WARNING: this breaks the public API for every client.",
    "push": "Please don't force push during review",
    "annotation": "Never put @Transactional on a private method.",
    "override": "Add @Override here, so that the compiler checks the signature.",
    "overriding": "Users can override this default in their settings.",
    "any": "Avoid the `any` type, since it switches the checker off.",
    "type": "The return type of this helper should be a list.",
    "with": "Open the file in a `with` statement, so that it gets closed.",
    "statement": "This SQL statement needs an index.",
    "go": "In Go an error message starts in lower case.",
    "java": "In Java an error message ends with a full stop.",
    "sharp": "C# records should be immutable.",
    "c": "In C these records are packed structs.",
    "dotnet": "Target the oldest supported .NET runtime.",
    "net": "This lock is only a safety net.",
    "strict": "Compare with === so that nothing is coerced.",
    "loose": "An == on floats is seldom what you want.",
    "nullish": "Write ?? here, or a zero gets replaced too.",
    "walrus": "A := in this branch shadows the outer variable.",
    "slashes": "We avoid // comments in these headers.",
    "void": "I would drop the void* and pass the real thing.",
    "ampersand": "Take a `const string&` here.",
    "timeout": "A timeout of 2000 ms is too short for cold starts.",
    "leak": "Close the ResultSet in a finally block, or the pool throws PoolExhaustedException.",
}
SETUPS = [
    pytest.param({"precedent_model": "none"}, id="words"),
    pytest.param({"precedent_reranker": "none"}, id="meaning", marks=pytest.mark.slow),
    pytest.param({}, id="reranker", marks=pytest.mark.slow),
]
TRACE = (
    'Exception in thread "main" com.acme.db.PoolExhaustedException: no connection after 30 s\n'
    + "\tat com.acme.orders.OrderDao.findAll(OrderDao.java:88)\n" * 60
)


@pytest.fixture(scope="module", params=SETUPS)
def team(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    settings = Settings(**{"precedent_model": DEFAULT_MODEL} | request.param)
    with Precedent(folder / "kb.db", create=True, settings=settings) as precedent:
        precedent.ingest(write_records(folder / "a.jsonl", map(record, REMARKS.values())))
        yield precedent


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Hey all! Is it ok to retry in a handler? cc @mia :eyes: thanks!", "retry"),
        ("I'm new here and this is my first patch. Can I keep money in a float?", "money"),
        ("*money* in floats :thinking_face:", "money"),
        ("should tests sleep blorptastically?", "sleep"),
        ("should tests sleep on Tuesdays?", "sleep"),
        ("tabs or zorkmids?", "tabs"),
        ("getUnqaul", "unqual"),
        ("`PointerType::getUnqaul`", "unqual"),
        ("sort*", "sorting"),
        ("breaks the public API", "warning"),
        ("force push", "push"),
        ("@Transactional", "annotation"),
        ("Transactional", "annotation"),
        ("@Override", "override"),
        ("`any` type", "any"),
        ("any type", "any"),
        ("with statement", "with"),
        ("error message in Go", "go"),
        ("records in C#", "sharp"),
        (".NET", "dotnet"),
        ("===", "strict"),
        ("??", "nullish"),
        ("should I use `??`?", "nullish"),
        (":=", "walrus"),
        ("can I use // comments?", "slashes"),
        ("void pointers", "void"),
        ("string references", "ampersand"),
        ("timeout in 2000 ms", "timeout"),
        pytest.param(f"getting this, any idea?\n```{TRACE}```", "leak", id="trace"),
    ],
)
def test_the_right_remark_comes_first(team, question, wanted):
    assert texts(team.ask(question))[:1] == [REMARKS[wanted]]


@pytest.mark.parametrize(
    ("question", "heading"),
    [
        ("hi! is it ok to retry in handlers? cc @mia :wave: thanks", "retry in handlers"),
        ("What did reviewers say about *money*?", "money"),
        ("find me a precedent for money in a float", "money in a float"),
        ("is it ok to retry here? handlers", "retry here, handlers"),
        ("I am new here. Should I keep money in a float?", "keep money in a float"),
    ],
)
def test_the_heading_is_the_subject(team, question, heading):
    assert team.ask(question).subject == heading


@pytest.mark.parametrize(
    "question", ["Should I retry in handlers? And can tests sleep?", "retry or sleep"]
)
def test_two_subjects_are_both_answered(team, question):
    assert set(texts(team.ask(question))[:2]) == {REMARKS["retry"], REMARKS["sleep"]}


@pytest.mark.parametrize(
    "question", ["kubernetes ingress", "Who approves travel expenses for conferences?"]
)
def test_what_nobody_spoke_of_is_declined(team, question):
    assert team.ask(question).excerpts == []


def test_a_plain_match_is_confident_and_explained(team):
    answer = team.ask("money in a float")
    assert answer.confident
    released = {"words", "closeness", "wholeness", "meaning", "substance", "score"}
    assert released <= answer.excerpts[0].signals.keys()


@pytest.mark.parametrize("frame", ["what did reviewers say about", "what should I know about"])
def test_asking_what_was_said_changes_nothing(team, frame):
    bare, framed = team.ask("retries"), team.ask(f"{frame} retries?")
    assert (texts(framed), framed.confident) == ([REMARKS["retry"]], bare.confident)
    first, other = framed.excerpts[0].signals, bare.excerpts[0].signals
    assert first.get("cross_encoder") == other.get("cross_encoder")


def test_a_large_neighbour_does_not_change_a_small_projects_answer(kb):
    small = [record(text, project="acme/small") for text in REMARKS.values()]
    kb.ingest(write_records("a", small))
    question = "is it wise to have the handlers retry a failed call? project:acme/small"
    alone = kb.ask(question)
    large = [record(f"A failed call number {n} is logged", path="a") for n in range(1500)]
    kb.ingest(write_records("b", large))
    assert texts(kb.ask(question)) == texts(alone) == [REMARKS["retry"]]
