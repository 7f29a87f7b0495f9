import pytest

from bot.answers.check.code import is_test
from tests.support import fill, record, texts
from tests.support.diffs import adding, diff, matches, remark

PRINTING = "Please use the logger, never print, in library code."
DOCSTRING = "New public functions should always have a docstring."

# What was said on which line; then lines that break the rule, and lines that don't.
RULES = {
    "a named type, in other words each time": (
        [
            ("Never catch bare Exception, catch the specific error.", "except Exception:"),
            ("please don't use `except Exception`, it hides bugs", "except Exception as e:"),
            ("Avoid `Exception` here. Name the errors that you expect.", "except Exception:"),
        ],
        ["except Exception:", "except Exception as error:"],
        ["except ValueError:", "raise Exception(reason)", "# except Exception:"],
    ),
    "a sign that the remarks don't name": (
        [
            ("use f-strings", "print('a %s' % x)"),
            ("Please use an f-string.", 'message = "b %d" % n'),
            ("we prefer f-strings in new code", 'raise Oops("c %s" % (y,))'),
        ],
        ['label = "%s items" % count'],
        ['label = f"{count} items"', "rest = count % 2", 'label = "100 % sure"'],
    ),
    "either of two signs": (
        [
            ("use f-strings", "print('a %s' % x)"),
            ("Please use an f-string.", "message = 'b' + name"),
            ("we prefer f-strings in new code", 'raise Oops("c %s" % (y,))'),
            ("use an f-string", 'title = "d" + name'),
        ],
        ['label = "%s items" % count', 'label = "for " + user'],
        ['path = root / "src" / name', 'label = "items"'],
    ),
    "a keyword": (
        [
            ("Use const or let, never var.", "var x = 1;"),
            ("We don't use var any more. Prefer const.", "var user = load(id);"),
        ],
        ["var queue = make();"],
        ["const queue = make();"],
    ),
    "a keyword in one place": (
        [
            ("We don't use final for locals or parameters.", line)
            for line in ["final int n = 1;", "void run(final Job job) {", "final Ref r = get();"]
        ],
        ["final long size = 0;", "int add(int a, final int b) {"],
        ["private final long size;"],
    ),
    "a type whose remarks share one word": (
        [
            ("Too broad, catch the specific error.", "except Exception:"),
            ("Please catch only what you expect here.", "except Exception as e:"),
            ("Catching everything hides bugs. Narrow this.", "except Exception:"),
        ],
        ["except Exception:"],
        ["except KeyError:"],
    ),
    "a keyword that is a stop word": (
        [
            ("Please don't use any, give it a real type.", "function f(a: any) {"),
            ("Avoid `any`; use unknown and narrow it.", "let data: any = load();"),
            ("No any in new code.", "const x: any = {};"),
        ],
        ["function load(input: any) {"],
        ["function load(input: string) {"],
    ),
    "an operator": (
        [
            ("Use === please.", "if (a == b) {"),
            ("Always strict equality (===).", "if (x == 0) {"),
            ("== coerces, use ===", "return n == limit;"),
        ],
        ["if (count == most) {"],
        ["if (count === most) {"],
    ),
    "two tokens that a remark quotes": (
        [
            ("Never SELECT *, list the columns.", "SELECT * FROM orders"),
            ("Please name the columns instead of select *.", "SELECT * FROM users u"),
            ("List the columns you need, star breaks too easily.", "SELECT * FROM items"),
        ],
        ["SELECT * FROM carts"],
        ["SELECT id FROM carts"],
    ),
    "nothing, where the remarks only share their line's words": (
        [
            ("Typo in the log message.", 'logger.info("recieved")'),
            ("Please do not log the address, it is personal data.", "logger.info(address)"),
            ("Could we log the order's id too?", 'logger.info("paid")'),
        ],
        [],
        ['logger.info("shipped")'],
    ),
    "nothing, where the remarks only name one call": (
        [
            ("Does `save()` return the row?", "row = cart.save()"),
            ("This `save()` seems to be left over from the old flow.", "user.save()"),
            ("Why is `save()` before the check here?", "order.save()"),
        ],
        [],
        ["invoice.save()"],
    ),
    "a line's width": (
        [
            ("This line is too wide. We always wrap at 100 columns.", line + "x" * 100)
            for line in ["total = a", "return b", "yield c"]
        ],
        ["count = " + "n" * 100],
        ["count = " + "n" * 80],
    ),
    "a missing argument": (
        [("Always pass `encoding=` to open().", f"with open(path_{n}) as file:") for n in range(3)],
        ["text = open(name).read()"],
        ["open(name, encoding='utf-8')", "open(\n    name,\n    encoding='utf-8',\n)"],
    ),
    "a missing tag": (
        [("New public API needs a @since tag.", f"public void step{n}() {{") for n in range(3)],
        ["public int size() {", "/** Counts. */\npublic int size() {"],
        ["/**\n * @since 7.0\n */\n@Override\npublic int size() {", "private int size() {"],
    ),
    "documentation": (
        [(DOCSTRING, f"def step_{n}(order):") for n in range(4)],
        ["def refund(card):\n    pass"],
        [
            'def refund(card):\n    """Pays back."""',
            "def __init__(self):\n    pass",
            'def refund(\n    card,\n    amount,\n    reason,\n):\n    """Pays back."""',
            "def refund(\n    card,\n    amount,",
            "@override\ndef refund(card):\n    pass",
        ],
    ),
}


def teach(kb, body=PRINTING, on="print(total_{})", **fields):
    remarks = [remark(body, on.format(n), f"job{n}.py", **fields) for n in range(3)]
    fill(kb, *remarks)
    return remarks


@pytest.mark.parametrize("kind", RULES)
def test_a_rule_fires_on_what_it_is_about_unless_it_is_followed(kb, kind):
    said, breaking, others = RULES[kind]
    fill(kb, *(remark(body, on, f"job{n}.src") for n, (body, on) in enumerate(said)))
    fired = {
        lines: [reason for _, _, reason in matches(kb.check(adding("a.src", *lines.split("\n"))))]
        for lines in breaking + others
    }
    reason = f"asked for in {len(said)} reviews"
    assert fired == {lines: [reason] * (lines in breaking) for lines in fired}


def test_a_rule_is_said_once(kb):
    teach(kb)
    teach(kb, DOCSTRING, "def step_{}(order):")
    teach(kb, "Please document each class.", "class Step{}:")
    lines = ["class A:", "x = 1", "print(x)", "def run(x):", "print(y)"]
    answer = kb.check(adding("a.py", *lines) + adding("b.py", *lines))
    assert (len(answer.excerpts), texts(answer).count(PRINTING)) == (2, 1)
    assert ("a.py", 3, "asked for in 3 reviews") in matches(answer)


def test_a_rule_keeps_to_the_kinds_of_file_where_it_was_asked_for(kb):
    teach(kb)
    for path in ("a.go", "tests/helpers.py", "test_a.py"):
        assert not kb.check(adding(path, "print(x)")).excerpts
    fill(kb, remark(PRINTING, "print(result)", "tests/test_b.py"))
    assert texts(kb.check(adding("test_a.py", "print(x)"))) == [PRINTING]


def test_tests_are_known_by_their_paths():
    tests = ["a_test.go", "src/PayTest.java", "a.spec.ts", "__tests__/a.js", "testdata/a.txt"]
    others = ["latest.py", "contest/a.py", "special.rb", "Testimony.java"]
    assert list(filter(is_test, tests + others)) == tests


def test_moved_lines_are_not_new(kb):
    teach(kb)
    moved = diff("old.py", "@@ -4,1 +3,0 @@\n-print(x)\n") + adding("new.py", "    print(x)")
    assert not kb.check(moved).excerpts
    assert matches(kb.check(moved + adding("other.py", "print(x)")))[0][0] == "other.py"


def test_a_rule_of_form_gives_way_to_the_code_around_the_change(kb):
    teach(kb, "Always use single quotes for strings.", 'name_{} = "text"')
    answers = [
        kb.check(diff(hunk=f'@@ -7,1 +7,2 @@\n unit = {quote}kg{quote}\n+label = "items"\n'))
        for quote in "'\""
    ]
    assert [len(each.excerpts) for each in answers] == [1, 0]


def test_a_corrected_version_is_no_rule(kb):
    teach(kb, "Please always use @since 6.4 now.", " * @since 6.{}")
    assert not kb.check(adding("new.py", " * @since 7.0")).excerpts


def test_repeats_within_one_review_are_no_habit(kb):
    teach(kb, DOCSTRING, "def step_{}(order):", review=4)
    assert not kb.check(adding("new.py", "def refund(card):")).excerpts


def test_what_one_review_asked_for_is_a_rule_only_once_it_is_marked(kb):
    lesson = "Never use `tempfile.mktemp()`, it is racy. Always prefer `mkstemp`."
    said = remark(lesson, "name = tempfile.mktemp()", "a.py")
    fill(kb, said)
    change = adding("new.py", "target = tempfile.mktemp()")
    assert not kb.check(change).excerpts
    kb.mark(said["id"], "rule", by="bo")
    answer = kb.check(change)
    assert (texts(answer), matches(answer)[0][2]) == ([lesson], "marked as the rule")
    assert not kb.check(adding("new.py", "target = tempfile.mkstemp()")).excerpts


def test_a_rule_of_earlier_years_is_left_out_unless_it_is_marked(kb):
    old, *_ = teach(kb, created_at="2019-03-01T10:00:00Z")
    fill(kb, record("Close the socket when the call fails.", created_at="2024-03-01T10:00:00Z"))
    answer = kb.check(adding("new.py", "print(x)"))
    assert answer.summary == "Nothing from earlier reviews. Searched 1 review, 2024."
    kb.mark(old["id"], "rule", by="bo")
    assert texts(kb.check(adding("new.py", "print(x)"))) == [PRINTING]


def test_one_mark_retires_a_rule(kb):
    *_, last = teach(kb)
    kb.mark(last["id"], "outdated", by="bo")
    assert not kb.check(adding("new.py", "print(x)")).excerpts


@pytest.mark.parametrize(("year", "shown"), [(2023, 1), (2025, 0)])
def test_a_rule_that_was_reversed_since_is_left_out(kb, year, shown):
    rule = "Always use single quotes for strings."
    teach(kb, rule, 'name_{} = "text"', created_at="2024-06-01T10:00:00Z")
    reversal = "We now use double quotes for strings, never single quotes."
    fill(kb, record(reversal, created_at=f"{year}-06-01T10:00:00Z"))
    assert len(kb.check(adding("new.py", 'label = "items"')).excerpts) == shown
