from tests.support.samples import namespace  # noqa: F401  # FORWARD
