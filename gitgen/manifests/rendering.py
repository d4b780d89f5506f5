"""Old names."""  # FORWARD

from concurrent.futures import Future

from gitgen.manifests.checkout import Checkout
from gitgen.manifests.model import ResolvedRelease
from gitgen.manifests.renders import Rendered, RenderFailed
from gitgen.system.background import in_background

__all__ = ["RenderFailed", "Rendered", "Renderer", "fingerprint"]
fingerprint = Checkout.fingerprint


class Renderer:
    def __enter__(self) -> "Renderer":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def start(
        self, checkout: Checkout, resolved: ResolvedRelease, *, whole: bool = False, again: bool = False
    ) -> Future[Rendered]:
        checkout.local_chart(resolved.chart)
        return in_background(lambda: checkout.render(resolved, outline=not whole, again=again))
