"""Making git fail or die at a chosen step."""

import os
import shutil
import signal


def hook(repo, name, text):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{text}\n"})
    (repo.root / ".git/hooks" / name).chmod(0o755)


def retries(repo, branch="origin/main"):
    repo.git("fetch", "-q")
    return [line for line in repo.git("log", "--format=%s", branch).splitlines() if line.startswith("Retry")]


def git_wrapper(tmp_path):
    """An environment whose git runs a line of shell before the nth call that changes something."""

    def wrapped(nth, action):
        folder = tmp_path / "wrapper"
        folder.mkdir(exist_ok=True)
        (folder / "count").write_text("0")
        (folder / "git").write_text(
            f"""#!/bin/sh
case " $* " in *" read-tree "*|*" checkout-index "*|*" commit --quiet "*|*" reset "*|*" push "*|\\
    *" worktree "*|*" diff-tree "*)
  count=$(($(cat {folder}/count) + 1)); echo $count > {folder}/count
  if [ $count = {nth} ]; then {action}; fi;;
esac
exec {shutil.which("git")} "$@"
"""
        )
        (folder / "git").chmod(0o755)
        return f"{folder}{os.pathsep}{os.environ['PATH']}"

    return wrapped


def each_kill(wrapped_git, fresh, *command):
    """Kill the command before its first writing git call, then its second, and so on until it ends by itself."""
    for nth in range(1, 40):
        repo = fresh(nth)
        repo.write({"staged": "mine", "untracked": "mine"})
        repo.git("add", "staged")
        ran = repo.fork(*command, env={"PATH": wrapped_git(nth, "kill -9 $PPID; exit 1")})
        if ran.code != -signal.SIGKILL:
            assert nth > 3, ran.out
            return
        yield repo
        assert repo.git("status", "--porcelain").splitlines() == ["A  staged", "?? untracked"], nth
