"""The one editor of people's YAML files. It changes what it is asked to, and leaves comments and layout as they are.

It works on text, and proves nothing: the caller reads the result again, and keeps it only if it means what was wanted.
"""

from gitgen.system.yaml_edit.anywhere import (
    edited_at,  # FORWARD
    with_entries_changed,
    with_first_key,
    with_key_added,
    with_scalar_replaced,
)
from gitgen.system.yaml_edit.lists import with_item_added, with_item_removed
from gitgen.system.yaml_edit.nodes import Edit, Node, child  # FORWARD
from gitgen.system.yaml_edit.values import changes  # FORWARD

__all__ = [
    "Edit",
    "Node",
    "changes",
    "child",
    "edited_at",
    "with_entries_changed",
    "with_first_key",
    "with_item_added",
    "with_item_removed",
    "with_key_added",
    "with_scalar_replaced",
]
