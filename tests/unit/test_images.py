"""References to images are read as a container runtime reads them."""

import pytest

from gitgen.core.errors import UsageError
from gitgen.core.images import image_of, parse_image

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("reference", "whole"),
    [
        ("app", "docker.io/library/app:latest"),
        ("team/app:V1_2", "docker.io/team/app:V1_2"),
        ("index.docker.io/app:1", "docker.io/library/app:1"),
        ("localhost/app:1", "localhost/app:1"),
        ("registry:5000/app", "registry:5000/app:latest"),
        ("ghcr.io/team/sub/app:1\r\n", "ghcr.io/team/sub/app:1"),
        (f"app@{DIGEST}", f"docker.io/library/app@{DIGEST}"),
        (f"registry:5000/app:1@{DIGEST}", f"registry:5000/app:1@{DIGEST}"),
        (DIGEST, DIGEST),
    ],
)
def test_what_is_left_out_of_a_reference_is_filled_in(reference, whole):
    assert str(parse_image(reference)) == whole


@pytest.mark.parametrize("text", [":1", "app@", "team/:1", "sha256:abab", "https://ghcr.io/app", "app:1 app:2"])
def test_what_an_unset_variable_or_a_slip_leaves_is_no_reference(text):
    with pytest.raises(UsageError):
        parse_image(text)


def test_the_digest_in_a_spec_outranks_the_one_that_the_node_reports():
    assert image_of(f"app@{DIGEST}", "sha256:" + "cd" * 32).digest == DIGEST
