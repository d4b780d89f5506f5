"""A HelmRelease's layers of values, in the order that a retry has to keep."""

from dataclasses import dataclass

from gitgen.core.paths import Path, get_path, is_within, parse_path, set_path
from gitgen.core.values import Values, merge
from gitgen.manifests.model import Document


@dataclass(frozen=True)
class Reference:
    """A Secret, or a ConfigMap that git does not hold in the clear."""

    entry: Document  # of `valuesFrom`


Layer = Values | Reference


def target_of(entry: Document) -> Path:
    """The `targetPath` of an entry of `valuesFrom`. It is empty if there is none."""
    target = entry.get("targetPath")
    return parse_path(str(target)) if target else ()


def merged_values(layers: list[Layer]) -> Values:
    """Merge those of the layers that git holds."""
    return merge(*(layer for layer in layers if isinstance(layer, dict)))


@dataclass(frozen=True)
class Layers:
    """The layers, split at the highest that git holds. That one becomes a retry's values.yaml."""

    below: list[Layer]  # lowest first, with neighbouring values merged
    top: Values
    above: list[Reference]
    substituted: bool  # a retry's ConfigMap must have its variables filled in
    escapes: bool  # so other text in it must be protected
    targets: tuple[Path, ...] = ()  # where in `top` a `targetPath` has put a value

    @property
    def merged(self) -> Values:
        """All the values that git holds."""
        return merged_values([*self.below, self.top])

    @property
    def references(self) -> list[Document]:
        """The entries of `valuesFrom` that gitgen cannot read, lowest first."""
        return [layer.entry for layer in (*self.below, *self.above) if isinstance(layer, Reference)]

    def with_placeholders(self, values: Values, scenarios_at: Path) -> Values:
        """Add a word at each empty `targetPath` of a Secret, since a chart may insist on a value there."""
        for entry in self.references:
            target = target_of(entry)
            is_in_scenarios = is_within(target, scenarios_at)
            if target and not is_in_scenarios and get_path(values, target) is None:
                values = set_path(values, target, "unseen")
        return values
