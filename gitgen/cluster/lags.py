"""Signs that one of a namespace's streams lags behind another. Such a pair could give a verdict that never held."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta

from gitgen.cluster.objects import Job, Pod
from gitgen.cluster.streams import News, Stream

_REACTION = timedelta(seconds=2)  # within which a controller's change and its pods' follow each other


def unconfirmed(all_news: Sequence[News], streams: Mapping[str, Stream]) -> list[News]:
    """The news that another stream should have borne out, and has not. `streams` are by kind."""
    if not all_news:
        return []
    pods = streams["Pod"]
    active = _active_pods(pods)

    def is_borne_out(news: News) -> bool:
        item = news.item
        if isinstance(item, Pod):
            # Only its owner tells whether a person stopped the whole workload.
            return not (news.has_gone or item.metadata.leaving) or _owner_knows(news, streams, active)
        if isinstance(item, Job):
            # Only its pods tell why it failed, or that it passed because it was drained.
            return not item.status.end or (not active[item.metadata.uid] and _was_heard_around(pods, news))
        return _was_heard_around(pods, news)

    return [news for news in all_news if not is_borne_out(news)]


def _active_pods(pods: Stream) -> Counter[str]:
    """By their controller's uid, how many pods have neither ended nor been deleted."""
    active: Counter[str] = Counter()
    for pod in pods.objects.values():
        owner = pod.metadata.controller
        if owner and isinstance(pod, Pod) and not (pod.status.has_ended or pod.metadata.deletion_timestamp):
            active[owner.uid] += 1
    return active


def _owner_knows(of_a_pod: News, streams: Mapping[str, Stream], active: Counter[str]) -> bool:
    """Whether the owner of a deleted pod is known as it was after that deletion."""
    reference = of_a_pod.item.metadata.controller
    for stream in streams.values():
        owner = stream.objects.get(reference.uid) if reference else None
        if isinstance(owner, Job):
            return owner.status.active <= active[owner.metadata.uid]
        if owner:
            return _was_heard_around(stream, of_a_pod)
    return True


def _was_heard_around(stream: Stream, news: News) -> bool:
    return stream.heard >= news.received - _REACTION
