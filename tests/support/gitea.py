"""Gitea."""

import json
import os
import re
import secrets

from tests.support.asking import ask
from tests.support.processes import Servers, free_port, run, until

SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = {root}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[repository]
ROOT = {folder}/repositories
[log]
LEVEL = Warn
"""


class Gitea(Servers):
    def boot(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        (self.folder / "app.ini").write_text(SETTINGS.format(root=os.geteuid() == 0, folder=self.folder, port=port))
        gitea = ["gitea", "--config", self.folder / "app.ini"]
        run(*gitea, "migrate")
        self.tokens = {}
        self.passwords = {user: secrets.token_hex(8) for user in ("bot", "reviewer")}
        for user, password in self.passwords.items():
            account = ["--username", user, "--password", password, "--email", f"{user}@example.com"]
            run(*gitea, "admin", "user", "create", *account, "--admin", "--must-change-password=false")
            token = run(
                *gitea, "admin", "user", "generate-access-token", "--username", user, "--scopes", "all", "--raw"
            )
            self.tokens[user] = re.findall("[0-9a-f]{40}", token)[0]
        self.token = self.tokens["bot"]
        self.start("gitea", *gitea, "web")
        until(lambda: self.call("GET", "/version"), "Gitea")

    def call(self, method, path, body=None, user="reviewer"):
        headers = {"Authorization": f"token {self.tokens[user]}", "Content-Type": "application/json"}
        url = f"{self.url}/api/v1{path}"
        response = ask(method, url, body=body and json.dumps(body), headers=headers, retries=False)
        assert response.status < 300, (response.status, response.data)
        if "html" in response.headers.get("Content-Type", ""):
            return response.data.decode()
        return response.json() if response.data else True

    def project(self):
        return Project(self)


class Project:
    """One repository, and what a person does to its pull requests. The stand-in forges have the same methods."""

    kind = "gitea"
    variable = "GITEA_TOKEN"

    def __init__(self, gitea):
        name = f"ops-{secrets.token_hex(3)}"
        self.gitea = gitea
        self.token = gitea.token
        self.path = f"/repos/bot/{name}"
        gitea.call("POST", "/user/repos", {"name": name, "default_branch": "main"}, user="bot")
        _drop_idle_hooks(gitea.folder / f"repositories/bot/{name}.git/hooks")
        self.url = f"{gitea.url}/bot/{name}.git"
        self.remote = self.url.replace("://", f"://bot:{self.token}@")
        self.git_settings = {}

    def call(self, method, path, body=None):
        return self.gitea.call(method, self.path + path, body)

    def pulls(self):
        pulls = sorted(self.call("GET", "/pulls?state=all&limit=50"), key=lambda pull: pull["number"])
        return [_as_a_stand_in_holds_it(pull) for pull in pulls]

    def comments(self, number):
        return [comment["body"] for comment in self.call("GET", f"/issues/{number}/comments")]

    def say(self, number, text):
        self.call("POST", f"/issues/{number}/comments", {"body": text})

    def edit(self, number, body):
        self.call("PATCH", f"/pulls/{number}", {"body": body})

    def review(self, number, says="approve"):
        event = {"approve": "APPROVED", "object": "REQUEST_CHANGES", "comment": "COMMENT"}[says]
        self.call("POST", f"/pulls/{number}/reviews", {"event": event, "body": "Read it."})

    def rendered(self, text):
        """The HTML that Gitea makes of a description."""
        return self.gitea.call("POST", "/markdown", {"Text": text, "Mode": "comment"})

    def close(self, number):
        self.call("PATCH", f"/pulls/{number}", {"state": "closed"})

    def merge(self, number, how="squash"):
        until(lambda: self.call("POST", f"/pulls/{number}/merge", {"Do": how}), "the merge")

    def auto_merges(self, number):
        return until(lambda: self.call("GET", f"/pulls/{number}")["merged"], "the automatic merge")


def _drop_idle_hooks(hooks):
    """Each hook starts Gitea's binary, which is most of a push's time. Skip those that decide nothing for a test."""
    (hooks / "update").unlink()  # it only refuses a push to refs/pull
    for name in ("pre-receive", "post-receive"):
        first_line, _, rest = (hooks / name).read_text().partition("\n")
        # Gitea moves refs/pull by pushing to itself, and its hooks then check and record nothing.
        (hooks / name).write_text(f'{first_line}\n[ "$GITEA_INTERNAL_PUSH" = true ] && exit 0\n{rest}')


def _as_a_stand_in_holds_it(pull):
    return {
        **{key: pull[key] for key in ("number", "title", "body", "draft")},
        "state": "merged" if pull["merged"] else pull["state"],
        "branch": pull["head"]["label"],
        "labels": [label["name"] for label in pull["labels"]],
        "reviewers": [user["login"] for user in pull["requested_reviewers"] or []],
    }
