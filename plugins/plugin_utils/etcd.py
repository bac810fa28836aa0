"""Asks the members of an etcd that runs outside the cluster how they are, from a control-plane host."""

import json
import shlex
import time
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from .host import HostAction, reason

CURL = ["curl", "--disable", "--silent", "--show-error", "--globoff", "--noproxy", "*", "--max-time", "5"]


def ask_etcd(host: HostAction, question: dict[str, Any], wait: float) -> list[dict[str, Any]]:
    """One entry a member. While one is not healthy, all are asked again for up to `wait` seconds."""
    end = time.monotonic() + wait
    while True:
        members = _members(host, question)
        if time.monotonic() >= end or not any(member["trouble"] for member in members):
            return members
        time.sleep(1)


def _members(host: HostAction, question: dict[str, Any]) -> list[dict[str, Any]]:
    curl = [*CURL, "--proto", "=http,https"]
    for option in ("cacert", "cert", "key"):
        curl += [f"--{option}", question[option]] if question.get(option) else []

    def call(url: str, path: str, *options: str) -> dict[str, Any]:
        command = shlex.join([*curl, *options, "--url", url.rstrip("/") + path])
        try:
            text = host.output_of(f"{{ {command} 2>&1; echo; }}", become=True)
        except AnsibleError as error:
            text = reason(error)
        with suppress(ValueError):
            if isinstance(answer := json.loads(text), dict):
                return answer
        return {"reason": text.partition("\n")[0].strip()[:200]}

    def trouble_at(url: str) -> str:
        answer = call(url, "/health")
        return "" if answer.get("health") == "true" else str(answer.get("reason") or "it is not healthy")

    # The API server may name only some members, or a load balancer, so etcd's own list is better.
    listed: list[dict[str, Any]] = []
    reached: dict[str, str] = {}
    for url in question["servers"]:
        answer = call(url, "/v3/cluster/member/list", "--data", "{}")
        if answer.get("members"):
            listed = answer["members"]
            reached[answer["header"]["member_id"]] = url

    members = []
    for member in listed or [{"clientURLs": [url]} for url in question["servers"]]:
        urls = member.get("clientURLs", [])
        url = reached.get(member.get("ID", "")) or next(iter(urls), "")
        members.append(
            {
                "name": member.get("name", ""),
                "urls": [*urls, *member.get("peerURLs", [])],
                "votes": not member.get("isLearner"),
                "trouble": trouble_at(url) if url else "it has never started",
            }
        )
    return members
