"""Running `gitgen watch` beside a test."""

from contextlib import contextmanager

from tests.support.processes import until


@contextmanager
def watching(repo, tmp_path, *flags, echo=True):
    with (tmp_path / "said").open("w") as said:
        process = repo.spawn("watch", *flags, stdout=said)
    process.said = (tmp_path / "said").read_text
    process.says = lambda text: until(lambda: text in process.said(), f"watch to say {text!r}")
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        if echo:
            print(process.said())
