"""Stand-ins for the documented APIs of GitHub and GitLab, in front of a real bare repository."""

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

    def __init__(self, folder):
        super().__init__()
        self.bare = folder / "forge.git"
        self.all = []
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
        run("git", "rev-parse", "--verify", f"refs/heads/{branch}", cwd=self.bare)
        pull = {
            "number": len(self.all) + 1,
            "branch": branch,
            "base": base,
            "title": title,
            "body": body,
            "draft": draft,
            "state": "open",
            "updated": now(),
            "labels": [],
            "reviewers": [],
            "comments": [],
            "auto": False,
            "fork": False,
        }
        self.all.append(pull)
        return pull

    def is_head(self, pull, commit):
        self.stale_answers -= 1
        return self.stale_answers < 0 and commit == run("git", "rev-parse", pull["branch"], cwd=self.bare).strip()

    def page(self, pulls, query):
        """The page that the query asks for, and the number of the next page if there is one."""
        newest_first = sorted(pulls, key=lambda pull: pull["updated"], reverse=True)
        number = int(query.get("page", 1))
        end = number * PAGE
        shown = [self.shown(pull) for pull in newest_first[end - PAGE : end]]
        return shown, number + 1 if end < len(pulls) else None

    def pulls(self):
        return self.all

    def comments(self, number):
        return self.all[number - 1]["comments"]

    def close(self, number):
        self.all[number - 1].update(state="closed", updated=now())

    def auto_merges(self, number):
        return self.all[number - 1]["auto"]

    def merge(self, number):
        pull = self.all[number - 1]

        def git(*arguments):
            return run("git", *arguments, cwd=self.bare).strip()

        tree = git("merge-tree", "--write-tree", "main", pull["branch"])
        git(
            "update-ref",
            "refs/heads/main",
            git("commit-tree", tree, "-p", "main", "-m", f"{pull['title']} (#{number})"),
        )
        pull.update(state="merged", updated=now())


class GitHub(StandIn):
    kind = "github"
    variable = "GH_TOKEN"
    project = "team/ops"
    header = ("Authorization", f"Bearer {StandIn.token}")
    throttled = (403, {"message": "You have exceeded a secondary rate limit"}, {"Retry-After": 1})
    merge_methods = ("MERGE", "SQUASH", "REBASE")
    allows_auto_merge = True
    requires_checks = True

    def shown(self, pull):
        over = None if pull["state"] == "open" else pull["updated"]
        return {
            "number": pull["number"],
            "node_id": f"PR_{pull['number']}",
            "html_url": f"{self.origin}/{self.project}/pull/{pull['number']}",
            "title": pull["title"],
            "body": pull["body"] or None,
            "state": "closed" if over else "open",
            "head": {"ref": pull["branch"], "label": f"team:{pull['branch']}", "repo": {"id": 1 + pull["fork"]}}
            | ({"label": None, "repo": None} if pull.get("by_a_deleted_user") else {}),
            "base": {"ref": pull["base"], "label": f"team:{pull['base']}", "repo": {"id": 1}},
            "updated_at": pull["updated"],
            "closed_at": over,
            "merged_at": over if pull["state"] == "merged" else None,
        }

    def graphql(self, query, variables):
        pull = self.all[int(variables["id"][3:]) - 1]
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
        if (method, path) == ("GET", "/pulls"):
            return self.listed(query)
        if (method, path) == ("POST", "/pulls"):
            pull = self.open(body["head"], body["base"], body["title"], body["body"], body["draft"])
            return (201, self.shown(pull)) if pull else self.invalid("A pull request already exists")
        match = re.fullmatch(r"/(?P<api>pulls|issues)/(?P<number>\d+)(?P<part>/\w+)?", path)
        if match is None:
            return None
        return self.change(self.all[int(match["number"]) - 1], method, match["api"], match["part"], body)

    def listed(self, query):
        wants_open = query["state"] == "open"
        pulls = [pull for pull in self.all if (pull["state"] == "open") == wants_open and pull["base"] == query["base"]]
        shown, next_page = self.page(pulls, query)
        headers = {"Link": f'<{self.origin}/pulls?page={next_page}>; rel="next"'} if next_page else {}
        return 200, shown, headers

    def change(self, pull, method, api, part, body):
        match method, api, part:
            case "PATCH", "pulls", None:
                pull.update(body, updated=now())
                return 200, self.shown(pull)
            case "POST", "issues", "/comments":
                pull["comments"].append(body["body"])
                return 201, {"id": len(pull["comments"]), "body": body["body"]}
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
        }

    def route(self, method, path, query, body):
        if (method, path) == ("GET", "/api/v4/users"):
            return 200, [{"id": 7}] if query["username"] == "reviewer" else []
        if len((body or {}).get("title", "")) > 255:
            return 400, {"message": {"title": ["is too long (maximum is 255 characters)"]}}
        requests = "/api/v4/projects/team%2Fplatform%2Fops/merge_requests"
        if (method, path) == ("GET", requests):
            return self.listed(query)
        if (method, path) == ("POST", requests):
            return self.create(body)
        match = re.fullmatch(requests + r"/(?P<number>\d+)(?P<part>/\w+)?", path)
        if match is None:
            return None
        pull = self.all[int(match["number"]) - 1]
        match method, match["part"]:
            case "PUT", None:
                return self.update(pull, body)
            case "POST", "/notes":
                pull["comments"].append(body["body"])
                return 201, {"id": len(pull["comments"]), "body": body["body"]}
            case "PUT", "/merge":
                return self.merge_when_ready(pull, body)
        return None

    def listed(self, query):
        into_the_branch = [pull for pull in self.all if pull["base"] == query["target_branch"]]
        pulls = [pull for pull in into_the_branch if self.shown(pull)["state"] == query["state"]]
        shown, next_page = self.page(pulls, query)
        return 200, shown, {"X-Next-Page": next_page or ""}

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
