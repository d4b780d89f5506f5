"""How far a long piece of work has got, for a front end that wants to show it."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]  # what, how many are done, and of how many
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tell(what: str, done: int, total: int) -> None:
    """Tell the listener, if there is one, how many of the total are done."""
    if listen := listener.get():
        listen(what, done, total)
