"""The fewest list requests that bring some wanted objects. They are lists, since gitgen may not be allowed to get."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gitgen.cluster.whole_objects import Wanted

_MOST_BY_NAME = 20
_MOST_LABEL_VALUES = 100


@dataclass(frozen=True)
class Listing:
    """One list request: for a name, for some values of a label, or for all of a kind."""

    kind: str
    field_selector: str = ""
    label_selector: str = ""


def listings_for(wanted: Sequence[Wanted]) -> Iterator[Listing]:
    """The requests that together bring all of these objects."""
    unlabelled = Counter(item.kind for item in wanted if not item.label)
    listed_whole = [kind for kind, count in unlabelled.items() if count > _MOST_BY_NAME]
    for kind in listed_whole:
        yield Listing(kind)
    label_values: dict[tuple[str, str], list[str]] = defaultdict(list)
    for item in wanted:
        if item.kind in listed_whole:
            continue
        if item.label:
            label, value = item.label
            label_values[item.kind, label].append(value)
        else:
            yield Listing(item.kind, field_selector=f"metadata.name={item.name}")
    for (kind, label), values in label_values.items():
        yield from _by_label(kind, label, values)


def _by_label(kind: str, label: str, values: Sequence[str]) -> Iterator[Listing]:
    distinct = list(dict.fromkeys(values))
    for start in range(0, len(distinct), _MOST_LABEL_VALUES):
        batch = ",".join(distinct[start : start + _MOST_LABEL_VALUES])
        yield Listing(kind, label_selector=f"{label} in ({batch})")
