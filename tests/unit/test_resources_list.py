"""Editing a kustomization's `resources`."""

import pytest

from gitgen.core.errors import Refused
from gitgen.core.refusals import RefusalKind
from gitgen.manifests import resources_list
from gitgen.system.yaml_read import load_map

# It holds all that an editor might look for.
COMMENT = "# resources: - r, [a]"
LISTS = [
    "resources:\n- {}\n",
    "resources:\n  - {}\n  - {}\nnamespace: x\n",
    "kind: Kustomization\nresources:\n  -\n    {}\n  -\n    {}\n  - {}\n",
    "resources: [{}]\n",
    "resources: [\n  {}\n]\n",
    "resources: [\n  {},\n]\n",
    "resources: [{},\n  {}]\n",
    "resources: [\n  {},\n  {},\n  {}\n]\n",
    "resources: [\n  {},\n  {},\n]\n",
    "resources:\n  [ {}\n  , {}\n  , {}\n  ]\n",
]


def with_a_comment_anywhere(text):
    lines = text.splitlines()
    for index, line in enumerate(lines):
        yield "\n".join([*lines[:index], COMMENT, *lines[index:], ""])
        yield "\n".join([*lines[:index], f"{line}  {COMMENT}", *lines[index + 1 :], ""])
    yield text + COMMENT


def resources(data):
    return load_map(data.decode(), "k")["resources"]


def commented_line(data):
    (line,) = [line for line in data.decode().splitlines() if COMMENT in line]
    return line


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"resources:\r\n- a\r\n", b"resources:\r\n- a\r\n- r\r\n"),
        (
            b"\xef\xbb\xbf# \xc3\xa9\nresources:\n  - a # x\nnamespace: n\n",
            b"\xef\xbb\xbf# \xc3\xa9\nresources:\n  - a # x\n  - r\nnamespace: n\n",
        ),
        (b"resources:\n- a", b"resources:\n- r\n- a"),
        (b"resources: [a, b]  # x\n", b"resources: [a, b, r]  # x\n"),
        (b"resources: []\n", b"resources: [r]\n"),
        (b'---\nresources:\n  - "a"\n  # - b\n', b'---\nresources:\n  - "a"\n  - r\n  # - b\n'),
    ],
)
def test_the_parents_list_gains_one_entry_and_gives_it_back(before, after):
    assert resources_list.add(before, "r", "k") == after
    assert resources_list.remove(after, "r", "k") == before


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", LISTS)
def test_a_comment_anywhere_survives_an_entry_that_comes_and_goes(layout, newline):
    for text in with_a_comment_anywhere(layout.format("a", "b", "c")):
        before = text.replace("\n", newline).encode()
        after = resources_list.add(before, "new", "k")
        assert resources(after) == [*resources(before), "new"]
        line = commented_line(after)
        assert "new" not in line or "new]" in line, "the comment has passed to the new entry"
        assert resources_list.remove(after, "new", "k") == before


@pytest.mark.parametrize("layout", LISTS)
def test_a_comment_survives_the_removal_of_any_entry_but_the_one_whose_line_it_is_on(layout):
    for text in with_a_comment_anywhere(layout.format("a", "b", "c")):
        before = text.encode()
        for entry in resources(before):
            after = resources_list.remove(before, entry, "k")
            assert resources(after) == [other for other in resources(before) if other != entry]
            is_its_own = commented_line(before).removesuffix(COMMENT).strip(" -,") == entry
            assert is_its_own or commented_line(after).endswith(COMMENT)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("namespace: x\n", "namespace: x\nresources: [r]\n"),
        ("namespace: x # y", "namespace: x # y\nresources: [r]\n"),
        ("resources: # y\nnamespace: x\n", "resources: # y\n  - r\nnamespace: x\n"),
        ("resources:", "resources:\n  - r\n"),
        ("resources: [ # y\n]\n", "resources: [ # y\nr]\n"),
    ],
)
def test_a_parent_that_lists_nothing_gains_its_first_entry(before, after):
    assert resources_list.add(before.encode(), "r", "k") == after.encode()


def test_a_comment_that_names_resources_is_not_taken_for_the_key():
    before = b"# resources: see the wiki\nresources:  # of the lab\n  - r\n"
    assert resources_list.remove(before, "r", "k") == b"# resources: see the wiki\nresources: []  # of the lab\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_file_is_edited_in_its_own_encoding(encoding, mark):
    before = f"{mark}# é😀\nresources:\n- a\n"
    after = resources_list.add(before.encode(encoding), "r", "k")
    assert after == f"{before}- r\n".encode(encoding)


@pytest.mark.parametrize("text", ["x: &x [a]\nresources: *x\n", "resources: a\n", "{namespace: x}\n"])
def test_a_list_that_cannot_be_edited_safely_is_refused(text):
    with pytest.raises(Refused) as refusal:
        resources_list.add(text.encode(), "r", "k")
    assert refusal.value.kinds == (RefusalKind.CANNOT_WRITE,)
