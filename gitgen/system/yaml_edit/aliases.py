"""Composing YAML so that each alias has a place of its own, and what a node with aliases in it means."""

from typing import Any

import yaml

from gitgen.system.scalars import key_text, resolve

MERGE_KEY = "<<"
_TEXT_TAG = "tag:yaml.org,2002:str"
_NO_TAG = "?"


class Alias(yaml.Node):
    """An alias, whose `value` is its name. PyYAML would give the anchored node once more, with that one's place."""

    def __init__(self, event: Any, target: Any) -> None:
        super().__init__(_NO_TAG, event.anchor, event.start_mark, event.end_mark)
        self.target = target


class Composer(yaml.SafeLoader):
    """The Python parser, whose marks count characters. As in Helm, a later anchor may reuse a name."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.AliasEvent):
            return Alias(event, super().compose_node(parent, index))
        self.anchors.pop(event.anchor, None)
        return super().compose_node(parent, index)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        """Guess no tag, since Helm's types are not PyYAML's."""
        return _NO_TAG


def behind(node: Any) -> Any:
    """The node that an alias stands for, or else the node itself."""
    return node.target if isinstance(node, Alias) else node


def value_of(node: Any) -> Any:
    """What Helm reads there."""
    node = behind(node)
    if isinstance(node, yaml.SequenceNode):
        return [value_of(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _map_of(node)
    is_text = node.tag == _TEXT_TAG or (node.tag == _NO_TAG and node.style)
    return node.value if is_text else resolve(node.value)


def _map_of(node: Any) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value_node in node.value:
        value = value_of(value_node)
        if key.value != MERGE_KEY:
            result[key_text(value_of(key))] = value
            continue
        layers = value if isinstance(value, list) else [value]
        for layer in reversed(layers):
            if isinstance(layer, dict):
                result.update(layer)
    return result
