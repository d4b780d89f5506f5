"""The one editor of people's YAML files. It changes what it is asked to, and leaves comments and layout as they are.

It works on text, and proves nothing: the caller reads the result again, and keeps it only if it means what was wanted.
"""

from gitgen.system.yaml_edit.anywhere import (
    with_document_changed,
    with_entries_changed,
    with_key_added,
    with_path_added,
    with_scalar_replaced,
    with_value_set,
)
from gitgen.system.yaml_edit.lists import with_item_added, with_item_removed
from gitgen.system.yaml_edit.values import inline

__all__ = [
    "inline",
    "with_document_changed",
    "with_entries_changed",
    "with_item_added",
    "with_item_removed",
    "with_key_added",
    "with_path_added",
    "with_scalar_replaced",
    "with_value_set",
]
