"""The least that a program with gitgen's libraries can take.

It starts, asks git one thing, and reads both lists while Helm renders. It parses and judges nothing.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import git
import kubernetes  # noqa: F401
import msgspec  # noqa: F401
import typer
import urllib3
import yaml  # noqa: F401


def main(authority: str, token: str, urls: list[str], values: str = "", renders: int = 0):
    helm = ["helm", "template", "soak", "charts/stress", "--values", values]
    helms = [subprocess.Popen(helm, stdout=subprocess.DEVNULL) for _ in range(renders)]
    git.Git(os.getcwd()).rev_parse("HEAD")
    pool = urllib3.PoolManager(ca_certs=authority, maxsize=2, headers={"Authorization": f"Bearer {token}"})
    with ThreadPoolExecutor() as threads:
        answers = list(threads.map(lambda url: pool.request("GET", url), urls))
    sys.exit(any(answer.status != 200 for answer in answers) or any(each.wait() for each in helms))


typer.run(main)
