"""The boxes of a description, as a person sees and clicks them."""

import re

_BOX = re.compile(r"^- \[(?P<tick>[ x])\] (?:<!--.*?-->)?\*\*(?P<label>.+?)\*\*", re.MULTILINE)


def boxes_in(body):
    """Whether each box is ticked, by the scenarios that it names."""
    return {box["label"]: box["tick"] == "x" for box in _BOX.finditer(body)}


def untick(forge, number, *labels):
    """Click the boxes that name these scenarios. A browser saves the description with CRLF."""
    (body,) = [pull["body"] for pull in forge.pulls() if pull["number"] == number]
    assert all(boxes_in(body).get(label) for label in labels), body
    clicked = _BOX.sub(lambda box: box[0].replace("[x]", "[ ]", 1) if box["label"] in labels else box[0], body)
    forge.edit(number, re.sub(r"\r?\n", "\r\n", clicked))
