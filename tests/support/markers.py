"""An API server in whose answers every text is marked, unless it is on the list of what may leave the cluster.

The list is written out here, apart from gitgen's own. A field that Kubernetes or a chart adds later is marked too.
"""

import json
import re

from tests.support.web import Proxy

MARKER = re.compile(r"zq\d+zq")
_WORKLOADS = ("Job", "Pod")
_NAMES = ("apiVersion", "kind", "name", "namespace", "uid", "resourceVersion", "continue", "nodeName", "helmChart")
_STATES = ("type", "status", "reason", "phase", "restartPolicy", "completionMode", "preemptionPolicy")
_IMAGES = ("image", "imageID")
_NAMES_OF_OWNERS = re.compile(
    r"scenario|gitgen/retry(-of)?|meta\.helm\.sh/.*|argocd\.argoproj\.io/tracking-id"
    r"|(helm|kustomize)\.toolkit\.fluxcd\.io/name(space)?"
)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
# Here a user chooses the keys, so a key such as `name` or `image` proves nothing.
_FREE_MAPS = ("labels", "annotations", "volumeAttributes", "nodeSelector", "values", "valuesObject")


def may_leave(item, path, text):
    keys = [key for key in path if isinstance(key, str)]
    if any(key in _FREE_MAPS for key in keys[:-1]):
        return keys[0] == "metadata" and bool(_NAMES_OF_OWNERS.fullmatch(keys[-1]))
    if keys[-1] == "message":
        about = item.get("involvedObject", item).get("kind")
        return about in _WORKLOADS and "terminated" not in keys
    if keys[0] == "spec" and item["kind"] not in _WORKLOADS:
        names_an_object = keys == ["spec", "project"] or keys[:-1] == ["spec", "sourceRef"]
        return names_an_object or (keys[-1] == "name" and isinstance(path[-2], int))
    return keys[-1] in (*_NAMES, *_STATES, *_IMAGES) or "resources" in keys or bool(_TIME.fullmatch(text))


class MarkingProxy(Proxy):
    def __init__(self, cluster):
        super().__init__(cluster)
        self.places = {}

    def marker(self, *place):
        """The same for one place each time, and another for each place."""
        return self.places.setdefault(place, f"zq{len(self.places)}zq")

    def found_in(self, text):
        """The places whose markers are in a text."""
        markers = set(MARKER.findall(text))
        return {place for place, marker in list(self.places.items()) if marker in markers}

    def answer(self, request):
        if request.path.partition("?")[0].endswith("/log"):
            return 200, f"error: {self.marker('Pod', 'log')}\n".encode()
        status, body = super().answer(request)
        if status != 200:
            return status, body
        return status, b"".join(
            json.dumps(self._answer(json.loads(line))).encode() + b"\n" for line in body.splitlines()
        )

    def _answer(self, data):
        if "object" in data:
            return {**data, "object": self._answer(data["object"])}
        if "items" in data:
            kind = data["kind"].removesuffix("List")
            return {**data, "items": [self._answer({**item, "kind": kind}) for item in data["items"]]}
        return self._marked(data, (), data)

    def _marked(self, item, path, data):
        if isinstance(data, dict):
            return {key: self._marked(item, (*path, key), value) for key, value in data.items()}
        if isinstance(data, list):
            return [self._marked(item, (*path, index), value) for index, value in enumerate(data)]
        if isinstance(data, str) and not may_leave(item, path, data):
            return data + self.marker(item["kind"], *path)
        return data
