"""What counts as an untick in a description, and what does not."""

import pytest

from gitgen.core.boxes import remembering, ticked_box, unticked_in, with_unticks

A, B, C = "aaaaaa", "b+/bbb", "cccccc"
TICKED = f"What runs\n\n- {ticked_box([A])}**a**\n- {ticked_box([B, C])}**b, c**\n"
UNTICKED = TICKED.replace("[x]", "[ ]", 1)


@pytest.mark.parametrize(
    "saved",
    [
        UNTICKED,
        UNTICKED.replace("\n", "\r\n"),
        UNTICKED.replace("\n", "  \n"),
        UNTICKED.replace("- [", "* ["),
        UNTICKED.replace("[x]", "[X]"),
        UNTICKED.replace("**a**", "not this one, please"),
    ],
)
def test_an_untick_counts_however_the_description_was_saved(saved):
    assert unticked_in(saved) == {A}


@pytest.mark.parametrize(
    "text",
    [
        TICKED,
        "",
        TICKED.replace(f"- {ticked_box([A])}**a**\n", ""),
        TICKED + "- [ ] **a**\n- [ ] a\n",
        TICKED + f"> - [ ] <!-- gitgen-box {A} -->quoted\n",
        UNTICKED[: UNTICKED.index(" -->")],
    ],
    ids=["ticked", "emptied", "line deleted", "a list of one's own", "quoted", "cut"],
)
def test_nothing_else_is_an_untick(text):
    assert unticked_in(text) == frozenset()


def test_a_new_description_keeps_the_unticks_of_the_old():
    assert with_unticks(TICKED, frozenset([A, B])) == UNTICKED
    assert unticked_in(remembering([B]) + UNTICKED) == {A, B}
