import pytest

from bot.text.spans import blocks_of, one_line


def spans(markdown, marks=()):
    return [span for block in blocks_of(markdown, marks) for span in block.spans]


def shown(markdown):
    return "".join(span.text for span in spans(markdown))


@pytest.mark.parametrize(
    "text",
    [
        "<!channel> and <@U1>",
        "std::map<a, b> or vector<int> or <std::string>",
        "*p = *q",
        "a*b*c",
        "/*size=*/ 4",
        "__init__ and snake_case_name",
        "table[i](x)",
        "#ifdef X",
        "[click](javascript:alert(1))",
    ],
)
def test_code_without_backticks_is_shown_as_written(text):
    assert shown(text) == text
    assert not any(span.url for span in spans(text))


def test_markup_leaves_no_litter():
    markdown = '## **Do** <b>this</b><!-- x -->![shot](img/a.png)<img src="b"> &amp; `that`'
    assert shown(markdown) == "Do this & that"


def test_links_stay_links():
    linked = spans("See [the guide](https://example.org/style#tabs), or https://example.org/b.")
    assert [(span.text, span.url) for span in linked if span.url] == [
        ("the guide", "https://example.org/style#tabs"),
        ("https://example.org/b", "https://example.org/b"),
    ]


def test_matching_words_are_marked():
    marked = spans("Retries go in `SmallVector`, not a vector", ["retri", "small vector"])
    assert [span.text for span in marked if span.is_highlighted] == ["Retries", "SmallVector"]


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("Use [secret](a/b) or ![secret](a.png)", None),
        ("Key:\n[secret]\n[secret]\n[secret]\nEnd", "Key: [secret] End"),
        ("[secret]: x and `[secret]`", "[secret]: x and [secret]"),
        ("See https://a.org/?token=[secret].", None),
        ("See https://ana:[secret]@a.org/" + "long/" * 20, None),
        ("<https://a.org/?token=[secret]>", "https://a.org/?token=[secret]"),
        ("[The log](https://a.org/?sig=[secret])", "The log (https://a.org/?sig=[secret])"),
    ],
)
def test_a_mask_is_shown_and_its_address_is_no_link(markdown, shown):
    line = one_line(markdown)
    assert "".join(span.text for span in line) == (shown or markdown)
    assert not [span.url for span in line if span.url]
