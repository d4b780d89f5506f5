"""Picking lines, signatures and redaction."""

import pytest

from gitgen.core.excerpt import ranked
from gitgen.core.notices import Notice, is_due, message
from gitgen.core.signature import signature
from gitgen.core.text import as_on_a_terminal, conceal, redact

TOKEN = "ghp_" + "a1" * 18


def test_the_line_that_explains_beats_the_last_lines_and_the_noise():
    log = [*(f"WARN slow reply {n}" for n in range(50)), "AssertionError: expected 10000 messages, got 9997"]
    log += [*(f"  at frame{n} (Test.java:{n})" for n in range(20)), *(f"closing client {n}" for n in range(10))]
    best = [line for _, line in ranked("\n".join([*log, "0 errors while cleaning up", "exited with code 1"]))]
    assert (len(best) <= 5, best[0]) == (True, "AssertionError: expected 10000 messages, got 9997")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2026-01-05T10:00:01.5Z lost 3 of 10000", "2026-02-11T23:59:59Z lost 412 of 10000"),
        ("Mon Jan 5 dial 10.0.3.7:5671 refused", "Tue Feb 10 dial 10.12.0.143:5671 refused"),
        ("worker7 lost", "worker12 lost"),
        ("dial [fd00::a]:80 failed", "dial [fd00:1::beef]:443 failed"),
        ("request 123e4567-e89b-12d3-a456-426614174000 failed", "request deadbeef-aaaa-bbbb-cccc-abcdefabcdef failed"),
        ("panic at 0xc000123abc in run-x7k2p", "panic at 0x7ffe in run-bcdfg"),
    ],
)
def test_times_ids_addresses_and_numbers_do_not_change_a_signature(one, other):
    assert signature(one) == signature(other) != signature("connection reset")


@pytest.mark.parametrize(
    "text",
    [
        f"\x1b[31m{TOKEN}\x1b[0m",
        f"{TOKEN[:8]}\x1b[1m{TOKEN[8:]}",
        '{"log": "{\\"password\\": \\"a1a1 a1a1\\"}"}',
        "DB_PASS=a1a1",
        "DBPASS=a1a1",
        "curl -sSu bob:a1a1 example.com",
        '{\\"name\\":\\"DB_PASSWORD\\",\\"value\\":\\"a1a1\\"}',
        "<password><![CDATA[a1a1]]></password>",
        '["--password" "a1a1"]',
        '--password "x a1a1"',
        "postgres://u:x/a1a1@h/db",
        "curl -s -u admin:a1a1 https://example.com",
        "dial root:a1a1@tcp(db:3306)/app",
        "GET /x?X-Amz-Signature=a1a1&y=1",
        "<password>a1a1</password>",
        "run --password a1a1",
        "pa\u017f\u017fword=a1a1",  # the patterns take a long s for an s, and str.lower does not
        '["run", "--password", "a1a1"]',
        "args:\n+  - --password\n+  - a1a1\n",
        "SECRET_KEY_BASE=a1a1",
        "DB_PASSWORD_PROD=a1a1",
        "AZURE_STORAGE_KEY=a1a1",
        "db.password.prod=a1a1",
        "secret_key_base: a1a1",
        "secretKeyBase: a1a1",
        "dbPasswordProd=x a1a1",
        '{"db-password-prod": "x a1a1"}',
        "postgres://me@server:a1a1@server.example.com/db",
        "postgres://me:x a1a1@db/app",
        "Authorization: ApiKey a1a1",
        f"10:00:01 {'Zza1a1+/' * 8}\n10:00:01 {'Zza1a1+/' * 8}\n10:00:01 a1a1==",
        "- name: DB_PASSWORD_PROD\n  value: a1a1",
        "password=x&a1a1",
        "password=x a1a1",
        "DBPASS=x;a1a1",
        "run --password x a1a1",
        "curl -u 'bob:x a1a1' example.com",
        '["--password", "x,a1a1"]',
        '{"password": "x\\"a1a1"}',
        '{"log": "{\\"password\\": \\"x\\\\\\"a1a1\\"}"}',
        "password: 'it''s a1a1'",
        'password="x a1a1',
        "password: |\n  x\n  a1a1\nnext: 1",
        "Server=db;Pwd={x;a1a1};Database=app",
        '{"password" => "a1a1"}',
        'password := "a1a1"',
        "https://me:x/a1a1@example.com/path",
        "https://me:12/a1a1@example.com",
        "amqp://me:x@y/a1a1@broker",
        "map[Authorization:[Basic a1a1]]",
        '{"Authorization":["Basic a1a1"]}',
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nlQa1a1\n-----END PGP PRIVATE KEY BLOCK-----",
        "10:00 MIa1a1\n10:00 a1a1==\n10:00 -----END RSA PRIVATE KEY-----\nfailed",
        f"{'Zza1a1+/' * 8}\n{'Zza1a1+/' * 8}\na1a1==",
        "x: ENC[AES256_GCM,data:a1a1,iv:a1a1,tag:a1a1,type:str]",
    ],
)
def test_a_credential_is_hidden_and_stays_hidden(text):
    assert "a1a1" not in redact(text)
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('{"password": "x", "lost": 3}', '{"password": [redacted], "lost": 3}'),
        ("password=x y\n3 lost", "password=[redacted]\n3 lost"),
        ("MIIE\n-----END PRIVATE KEY-----\n3 lost", "[redacted]\n3 lost"),
        ("dial https://me:x/y@db/app failed", "dial https://[redacted]@db/app failed"),
    ],
)
def test_what_clearly_follows_a_credential_stays(text, shown):
    assert redact(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "oci://registry:5000/charts/soak@sha256:5b5b",
        "token-refresh: failed (test exited with 1)",
        "test_token_refresh: expected 200, got 500",
        "token_count=5 secret_name=keys",
        "failed to fetch anonymous token: unexpected status: 403",
        '{"url":"http://api:8080/v1","user":"bob@example.com"}',
        "dial http://api:8080 as bob@example.com",
        'secretName: keys, and secret "keys" not found',
        "env.DB_PASSWORD: [redacted] -> [redacted] (--set; a)",
        f"{'5b' * 32}\n{'5b' * 32}\n",
    ],
)
def test_what_only_resembles_a_credential_stays(text):
    assert redact(text) == text


def test_a_name_that_ends_in_a_digit_is_still_a_name():
    assert signature("No module named 'boto3'") != signature("No module named 'psycopg2'")


def test_what_is_no_credential_stays():
    plain = "PASS: test_send\nbypass=on; sort -u a:b; 3 passed"
    assert redact(plain) == plain
    assert conceal({"DB_PASS": "x"}, ("DB_PASS",), "x") == "[redacted]"
    assert as_on_a_terminal("10%\r100%\r\ndone\r\x1b[0K") == "100%\ndone"


def test_a_notification_gathers_scenarios_and_pings_nobody():
    said = [
        Notice("needs-person", str(n), "a person is needed", "Look.", f"s{n}", f"{n} lost <!channel> @here @**all**")
        for n in range(9)
    ]
    title, body = message("soak in lab", said)
    assert (title, body.count("\n")) == ("soak in lab: a person is needed", 1)
    assert body.startswith("s0, s1, s2 and 6 more: 0 lost")
    assert not any(ping in body for ping in ("<!", "@here", "@*"))
    assert [is_due(times, 100, 10) for times in ([], [95], [80, 90], [40, 99])] == [False, False, True, True]
