"""A relative URL in .gitmodules starts at the URL of the repository that holds it."""

import pytest

from gitgen.ledger.elsewhere import Address


@pytest.mark.parametrize(
    ("own", "relative", "expected"),
    [
        ("https://git.example.com:8443/team/ops.git", "../charts.git", "https://git.example.com:8443/team/charts.git"),
        ("https://git.example.com/team/ops/", "../../lib/charts", "https://git.example.com/lib/charts"),
        ("https://git.example.com/ops", "../../../other.example.com/x", "https://git.example.com/other.example.com/x"),
        ("git@git.example.com:team/ops.git", "../charts.git", "git@git.example.com:team/charts.git"),
        ("/srv/git/ops.git", "./charts", "/srv/git/ops.git/charts"),
    ],
)
def test_a_relative_url_stays_on_its_host(own, relative, expected):
    assert Address(own, is_beside_ours=True).joined(relative).url == expected
