"""Stand-ins for the documented APIs of GitHub and GitLab, in front of a real bare repository."""

import itertools
import re
import threading
from urllib.parse import parse_qsl, urlsplit

from tests.support.kubelet import now
from tests.support.processes import run
from tests.support.web import Web, with_headers

# Smaller than a client asks for, so that every list is paged.
PAGE = 2


class StandIn(Web):
    """What the two share. A subclass has `route`, which answers a request, and `shown`, its form of a pull request."""

    token = "stand-in-token-0123456789"
    role = "writer"  # of the token's user; "reader", or None if the forge does not say

    def __init__(self, folder):
        super().__init__()
        self.bare = folder / "forge.git"
        self.all = []
        self.ids = itertools.count(101)
        self.lock = threading.Lock()
        self.stale_answers = 0  # how many requests to merge come before the forge has seen the newest push
        run("git", "init", "-q", "--bare", "-b", "main", self.bare)
        self.remote = self.url = f"{self.origin}/{self.project}.git"
        self.git_settings = {f"url.{self.bare}.insteadOf": self.url}

    def answer(self, request):
        name, credential = self.header
        if request.headers.get(name) != credential:
            return 401, {"message": "Bad credentials"}
        url = urlsplit(request.path)
        with self.lock:
            answer = self.route(request.command, url.path, dict(parse_qsl(url.query)), request.body)
        status, body, headers = with_headers(*(answer or (404, {"message": "Not Found"})))
        tag = f'W/"{hash(repr(body))}"'
        is_unchanged = request.command == "GET" and request.headers.get("If-None-Match") == tag
        request.costs = not is_unchanged
        if is_unchanged:
            return 304, b"", {"ETag": tag}
        return status, body, {**headers, "ETag": tag}

    def open(self, branch, base, title, body, draft):
        """Open a pull request, unless the branch has one."""
        if any(pull["branch"] == branch and pull["state"] == "open" for pull in self.all):
            return None
        head = run("git", "rev-parse", "--verify", f"refs/heads/{branch}", cwd=self.bare).strip()
        pull = {
            "number": len(self.all) + 1,
            "branch": branch,
            "base": base,
            "title": title,
            "body": body,
            "draft": draft,
            "state": "open",
            "created": now(),
            "updated": now(),
            "merged": None,
            "head": head,
            "labels": [],
            "reviewers": [],
            "comments": [],
            "reviews": [],
            "auto": False,
            "fork": False,
        }
        self.all.append(pull)
        return pull

    def is_head(self, pull, commit):
        self.stale_answers -= 1
        return self.stale_answers < 0 and commit == run("git", "rev-parse", pull["branch"], cwd=self.bare).strip()

    def head(self, pull):
        """The tip of its branch, for as long as it is open and has one."""
        ref = self.bare / "refs/heads" / pull["branch"]
        if pull["state"] == "open" and ref.is_file():
            pull["head"] = ref.read_text().strip()
        return pull["head"]

    def commits(self, pull):
        """Its commits, newest first, each as its id, its parents, its author and its message."""
        revisions = f"{pull.get('merged_into', pull['base'])}..{self.head(pull)}"
        log = run("git", "log", "-z", "--format=%H%n%P%n%an%n%B", revisions, cwd=self.bare)
        return [commit.split("\n", 3) for commit in log.split("\0") if commit]

    def page(self, items, query):
        """Answer with the page that the query asks for."""
        number = int(query.get("page", 1))
        end = number * PAGE
        return 200, items[end - PAGE : end], self.page_headers(number + 1 if end < len(items) else None)

    def page_of_pulls(self, pulls, query):
        newest_first = sorted(pulls, key=lambda pull: pull["updated"], reverse=True)
        return self.page([self.shown(pull) for pull in newest_first], query)

    def add_comment(self, pull, author, body):
        pull["comments"].append({"id": next(self.ids), "author": author, "body": body})
        pull["updated"] = now()
        return pull["comments"][-1]

    def change_comment(self, pulls, wanted, body):
        """Answer a request that edits a comment of these pull requests, or that has no body and deletes it."""
        for pull in pulls:
            for comment in pull["comments"]:
                if comment["id"] != wanted:
                    continue
                if body is None:
                    pull["comments"].remove(comment)
                    return 204, b""
                comment["body"] = body["body"]
                return 200, self.shown_comment(comment)
        return None

    # What the user "reviewer" sees and does. The token is the user "bot"'s.

    def pulls(self):
        return self.all

    def comments(self, number):
        return [comment["body"] for comment in self.all[number - 1]["comments"]]

    def say(self, number, text):
        self.add_comment(self.all[number - 1], "reviewer", text)

    def edit(self, number, body):
        self.all[number - 1].update(body=body, updated=now())

    def review(self, number, says="approve"):
        """Review it with "approve", "object" or "comment"."""
        pull = self.all[number - 1]
        pull["reviews"].append({"id": next(self.ids), "says": says, "at": now(), "commit": self.head(pull)})

    def close(self, number):
        self.all[number - 1].update(state="closed", updated=now())

    def auto_merges(self, number):
        return self.all[number - 1]["auto"]

    def merge(self, number):
        pull = self.all[number - 1]

        def git(*arguments):
            return run("git", *arguments, cwd=self.bare).strip()

        pull["merged_into"] = git("rev-parse", "main")
        tree = git("merge-tree", "--write-tree", "main", pull["branch"])
        git(
            "update-ref",
            "refs/heads/main",
            git("commit-tree", tree, "-p", "main", "-m", f"{pull['title']} (#{number})"),
        )
        pull.update(head=self.head(pull), state="merged", updated=now(), merged=now())


class GitHub(StandIn):
    kind = "github"
    variable = "GH_TOKEN"
    project = "team/ops"
    header = ("Authorization", f"Bearer {StandIn.token}")
    throttled = (403, {"message": "You have exceeded a secondary rate limit"}, {"Retry-After": 1})
    scopes = ("repo", "workflow")  # None for any token but a classic one
    merge_methods = ("MERGE", "SQUASH", "REBASE")
    allows_auto_merge = True
    requires_checks = True

    def shown(self, pull):
        over = None if pull["state"] == "open" else pull["updated"]
        origin = {"label": f"team:{pull['branch']}", "repo": {"id": 1 + pull["fork"]}}
        if pull.get("by_a_deleted_user"):
            origin = {"label": None, "repo": None}
        return {
            "number": pull["number"],
            "node_id": f"PR_{pull['number']}",
            "html_url": f"{self.origin}/{self.project}/pull/{pull['number']}",
            "title": pull["title"],
            "body": pull["body"] or None,
            "state": "closed" if over else "open",
            "user": None if pull.get("by_a_deleted_user") else {"login": "bot"},
            "head": {"ref": pull["branch"], "sha": self.head(pull), **origin},
            "base": {"ref": pull["base"], "label": f"team:{pull['base']}", "repo": {"id": 1}},
            "updated_at": pull["updated"],
            "created_at": pull["created"],
            "closed_at": pull["merged"] or over,
            "merged_at": pull["merged"],
        }

    def shown_alone(self, pull):
        """A list does not say who merged."""
        merged_by = {"login": "reviewer"} if pull["merged"] else None
        auto_merge = {"merge_method": pull["auto"].lower()} if pull["auto"] else None
        return {**self.shown(pull), "merged_by": merged_by, "auto_merge": auto_merge}

    def shown_comment(self, comment):
        return {"id": comment["id"], "user": {"login": comment["author"]}, "body": comment["body"]}

    def shown_review(self, review):
        states = {"approve": "APPROVED", "object": "CHANGES_REQUESTED", "comment": "COMMENTED"}
        return {
            "id": review["id"],
            "user": {"login": "reviewer"},
            "state": states[review["says"]],
            "submitted_at": review["at"],
            "commit_id": review["commit"],
        }

    def shown_commit(self, sha, parents, author, message):
        commit = {"author": {"name": author}, "message": message.strip()}
        return {"sha": sha, "commit": commit, "parents": [{"sha": parent} for parent in parents.split()]}

    def page_headers(self, next_page):
        return {"Link": f'<{self.origin}/list?page={next_page}>; rel="next"'} if next_page else {}

    def graphql(self, query, variables):
        pull = self.all[int(variables["id"][3:]) - 1]
        if "disablePullRequestAutoMerge" in query:
            pull["auto"] = False
            return {"data": {"disablePullRequestAutoMerge": {"clientMutationId": None}}}
        if "enablePullRequestAutoMerge" not in query:
            fields = {"MERGE": "mergeCommitAllowed", "SQUASH": "squashMergeAllowed", "REBASE": "rebaseMergeAllowed"}
            allowed = {field: how in self.merge_methods for how, field in fields.items() if field in query}
            return {"data": {"node": {"repository": allowed}}}
        given = {name: variables.get(value, value) for name, value in re.findall(r"(\w+): \$?(\w+)", query)}
        how = given.get("mergeMethod", "MERGE")
        if not self.allows_auto_merge:
            problem = "Auto merge is not allowed for this repository"
        elif how not in self.merge_methods:
            problem = f"Merge method {how.lower()} merging is not allowed on this repository"
        elif "expectedHeadOid" in given and not self.is_head(pull, given["expectedHeadOid"]):
            problem = "expected head oid does not match the current head oid"
        elif not self.requires_checks:
            problem = "Pull request Pull request is in clean status"
        else:
            pull["auto"] = how
            return {"data": {"enablePullRequestAutoMerge": {"clientMutationId": None}}}
        return {"data": {"enablePullRequestAutoMerge": None}, "errors": [{"type": "UNPROCESSABLE", "message": problem}]}

    def invalid(self, problem):
        return 422, {
            "message": "Validation Failed",
            "errors": [{"resource": "PullRequest", "code": "custom", "message": problem}],
            "documentation_url": "https://docs.github.com/rest/pulls",
        }

    def route(self, method, path, query, body):
        if (method, path) == ("POST", "/api/graphql"):
            return 200, self.graphql(body["query"], body["variables"])
        for field, most in (("body", 65_536), ("title", 256)):
            if len((body or {}).get(field, "")) > most:
                return self.invalid(f"{field} is too long (maximum is {most} characters)")
        path = path.removeprefix(f"/api/v3/repos/{self.project}")
        if (method, path) == ("GET", ""):
            # An app's token is shown with no permission at all.
            permissions = {"pull": self.role is not None, "push": self.role == "writer"}
            headers = {} if self.scopes is None else {"X-OAuth-Scopes": ", ".join(self.scopes)}
            return 200, {"private": False, "permissions": permissions}, headers
        if (method, path) == ("GET", "/pulls"):
            return self.listed(query)
        if (method, path) == ("POST", "/pulls"):
            pull = self.open(body["head"], body["base"], body["title"], body["body"], body["draft"])
            return (201, self.shown(pull)) if pull else self.invalid("A pull request already exists")
        if method in ("PATCH", "DELETE") and (match := re.fullmatch(r"/issues/comments/(\d+)", path)):
            return self.change_comment(self.all, int(match[1]), body)
        match = re.fullmatch(r"/(?P<api>pulls|issues)/(?P<number>\d+)(?P<part>/\w+)?", path)
        if match is None:
            return None
        pull = self.all[int(match["number"]) - 1]
        if method == "GET":
            return self.read(pull, match["api"], match["part"], query)
        return self.change(pull, method, match["api"], match["part"], body)

    def listed(self, query):
        wants_open = query["state"] == "open"
        pulls = [pull for pull in self.all if (pull["state"] == "open") == wants_open and pull["base"] == query["base"]]
        return self.page_of_pulls(pulls, query)

    def read(self, pull, api, part, query):
        match api, part:
            case "pulls", None:
                return 200, self.shown_alone(pull)
            case "pulls", "/commits":
                return self.page([self.shown_commit(*commit) for commit in reversed(self.commits(pull))], query)
            case "pulls", "/reviews":
                return self.page([self.shown_review(review) for review in pull["reviews"]], query)
            case "issues", "/comments":
                return self.page([self.shown_comment(comment) for comment in pull["comments"]], query)
        return None

    def change(self, pull, method, api, part, body):
        match method, api, part:
            case "PATCH", "pulls", None:
                pull.update(body, updated=now())
                return 200, self.shown(pull)
            case "POST", "issues", "/comments":
                return 201, self.shown_comment(self.add_comment(pull, "bot", body["body"]))
            case "POST", "issues", "/labels":
                pull["labels"] += body["labels"]
                return 200, [{"name": name} for name in pull["labels"]]
            case "POST", "pulls", "/requested_reviewers":
                pull["reviewers"] += body["reviewers"]
                return 201, self.shown(pull)
        return None


class GitLab(StandIn):
    kind = "gitlab"
    variable = "GITLAB_TOKEN"
    project = "team/platform/ops"
    header = ("PRIVATE-TOKEN", StandIn.token)
    throttled = (429, b"Retry later\n", {"Retry-After": 1})
    scopes = ("api", "write_repository")  # None for a token that may not ask about itself
    pipeline_failed = False

    def is_draft(self, title):
        return title.lower().startswith(("draft:", "[draft]", "(draft)"))

    def shown(self, pull):
        return {
            "iid": pull["number"],
            "web_url": f"{self.origin}/{self.project}/-/merge_requests/{pull['number']}",
            "title": pull["title"],
            "description": pull["body"] or None,
            "state": pull["state"].replace("open", "opened"),
            "source_branch": pull["branch"],
            "source_project_id": None if pull.get("by_a_deleted_user") else 1 + pull["fork"],
            "target_project_id": 1,
            "updated_at": pull["updated"],
            "closed_at": pull["updated"] if pull["state"] == "closed" else None,
            "sha": self.head(pull),
            "author": {"id": 6, "username": "bot"},
            "created_at": pull["created"],
            "merge_user": self.merge_user(pull),
            "merge_when_pipeline_succeeds": pull["auto"],
            "merged_at": pull["merged"],
        }

    def merge_user(self, pull):
        if pull["merged"]:
            return {"id": 7, "username": "reviewer"}
        return {"id": 6, "username": "bot"} if pull["auto"] else None

    def shown_comment(self, comment):
        author = {"id": 6 if comment["author"] == "bot" else 7, "username": comment["author"]}
        return {"id": comment["id"], "author": author, "body": comment["body"], "system": "system" in comment}

    def shown_commit(self, sha, _parents, author, message):
        return {"id": sha, "parent_ids": [], "author_name": author, "message": message}

    def page_headers(self, next_page):
        return {"X-Next-Page": next_page or ""}

    def notes(self, pull, query):
        """Events are notes too, and the newest come first."""
        events = [{**review, "author": "reviewer", "body": "reviewed", "system": True} for review in pull["reviews"]]
        notes = sorted([*events, *pull["comments"]], key=lambda note: note["id"], reverse=query.get("sort") != "asc")
        return self.page([self.shown_comment(note) for note in notes], query)

    def approvals(self, pull):
        """Asking for changes takes back an approval."""
        last = [review for review in pull["reviews"] if review["says"] != "comment"][-1:]
        user = {"id": 7, "username": "reviewer"}
        return 200, {"approved_by": [{"user": user, "approved_at": it["at"]} for it in last if it["says"] == "approve"]}

    def route(self, method, path, query, body):
        if (method, path) == ("GET", "/api/v4/users"):
            return 200, [{"id": 7}] if query["username"] == "reviewer" else []
        if len((body or {}).get("title", "")) > 255:
            return 400, {"message": {"title": ["is too long (maximum is 255 characters)"]}}
        if (method, path) == ("GET", "/api/v4/personal_access_tokens/self") and self.scopes is not None:
            return 200, {"scopes": list(self.scopes)}
        project = "/api/v4/projects/team%2Fplatform%2Fops"
        if (method, path) == ("GET", project):
            access = {"writer": {"access_level": 30}, "reader": {"access_level": 20}}.get(self.role)
            return 200, {"permissions": {"project_access": None, "group_access": access}}
        requests = f"{project}/merge_requests"
        if (method, path) == ("GET", requests):
            return self.listed(query)
        if (method, path) == ("POST", requests):
            return self.create(body)
        match = re.fullmatch(requests + r"/(?P<number>\d+)(?P<part>/\w+)?(/(?P<id>\d+))?", path)
        if match is None:
            return None
        pull = self.all[int(match["number"]) - 1]
        if method in ("PUT", "DELETE") and match["part"] == "/notes" and match["id"]:
            return self.change_comment([pull], int(match["id"]), body)
        return self.about_one(pull, method, match["part"], query, body)

    def about_one(self, pull, method, part, query, body):
        match method, part:
            case "GET", None:
                return 200, self.shown(pull)
            case "GET", "/commits":
                return self.page([self.shown_commit(*commit) for commit in self.commits(pull)], query)
            case "GET", "/notes":
                return self.notes(pull, query)
            case "GET", "/approvals":
                return self.approvals(pull)
            case "PUT", None:
                return self.update(pull, body)
            case "POST", "/notes":
                return 201, self.shown_comment(self.add_comment(pull, "bot", body["body"]))
            case "PUT", "/merge":
                return self.merge_when_ready(pull, body)
            case "POST", "/cancel_merge_when_pipeline_succeeds":
                status = "success" if pull["auto"] else "error"
                pull["auto"] = False
                return 201, {"status": status}
        return None

    def listed(self, query):
        into_the_branch = [pull for pull in self.all if pull["base"] == query["target_branch"]]
        pulls = [pull for pull in into_the_branch if self.shown(pull)["state"] == query["state"]]
        return self.page_of_pulls(pulls, query)

    def create(self, body):
        title = body["title"]
        pull = self.open(body["source_branch"], body["target_branch"], title, body["description"], self.is_draft(title))
        if pull is None:
            return 409, {"message": ["Another open merge request already exists"]}
        return 201, self.shown(pull)

    def update(self, pull, body):
        pull.update(title=body.get("title", pull["title"]), body=body.get("description", pull["body"]), updated=now())
        pull["draft"] = self.is_draft(pull["title"])
        if body.get("state_event") == "close":
            pull["state"] = "closed"
        pull["labels"] += filter(None, body.get("add_labels", "").split(","))
        if "reviewer_ids" in body:
            pull["reviewers"] = ["reviewer"] if 7 in body["reviewer_ids"] else []
        return 200, self.shown(pull)

    def merge_when_ready(self, pull, body):
        if "sha" not in body:
            return 400, {"message": "SHA must be provided when merging"}
        if not self.is_head(pull, body["sha"]):
            return 409, {"message": "SHA does not match HEAD of source branch"}
        if self.pipeline_failed:
            return 405, {"message": "405 Method Not Allowed"}
        pull["auto"] = body["auto_merge"]
        return 200, self.shown(pull)
