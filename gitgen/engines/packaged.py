"""Pinning a retry whose chart comes from a Helm repository or an OCI registry."""

from dataclasses import replace

from gitgen.core.errors import Unavailable
from gitgen.core.pins import CannotPin, Pin, PinKind, not_pinned
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import ChartSource, RetrySpec

_NOT_ASKED = "the cluster does not say which chart the base has, and --no-render asks no registry"


def pin_at(chart: ChartSource, revision: str) -> Pin:
    """The pin of a retry that names this revision."""
    if not replace(chart, revision=revision).is_exact:
        return not_pinned(f'"{revision}" can come to mean another chart')
    return Pin(PinKind.DIGEST if ":" in revision else PinKind.VERSION, revision)


def version_for(built: BuiltOverlay, chart: ChartSource, retry: RetrySpec, deployed: str | None) -> str:
    """The base's own version. For a range, the one that is deployed, or else the one that the range gives now."""
    if chart.is_exact:
        return str(chart.revision)
    if deployed:
        return deployed
    if not retry.rendered:
        raise CannotPin(_NOT_ASKED)
    return str(built.checkout.chart(chart).metadata.get("version"))


def digest_for(chart: ChartSource, retry: RetrySpec) -> str:
    """The digest that a tag stands for now."""
    if not retry.rendered:
        raise CannotPin(_NOT_ASKED)
    from gitgen.manifests import registry  # which loads an HTTP library

    try:
        return registry.digest_of(chart)
    except Unavailable:
        raise CannotPin(f'the registry does not say which digest "{chart.revision}" stands for') from None
