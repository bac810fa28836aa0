"""Chooses among the kubeconfigs of slipway_kubeconfig_from, so that the roll outlives each host's upgrade."""

import copy
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ansible.errors import AnsibleError

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def server_of(config: dict[str, Any]) -> str:
    return str(config["clusters"][0]["cluster"]["server"])


def _through(address: str, config: dict[str, Any]) -> dict[str, Any]:
    """The certificate is still checked for the name that the kubeconfig had."""
    moved = copy.deepcopy(config)
    host = f"[{address}]" if ":" in address else address
    url, cluster = urlsplit(server_of(config)), moved["clusters"][0]["cluster"]
    cluster["server"] = f"https://{host}:{url.port or 443}"
    cluster.setdefault("tls-server-name", url.hostname)
    return moved


def _answers(config: dict[str, Any]) -> bool:
    url = urlsplit(server_of(config))
    with suppress(OSError), socket.create_connection((url.hostname, url.port or 443), timeout=2):
        return True
    return False


def choose(found: list[dict[str, Any]], leaving: list[str], current: str | None) -> dict[str, Any]:
    """One whose server answers, is not a host that is `leaving`, and if possible is the `current` one."""
    read = [one for one in found if "kubeconfig" in one]
    if not read:
        why = "; ".join(f"{one['item']}: {one['trouble']}" for one in found) or "it matches no host"
        raise AnsibleError(f"slipway_kubeconfig_from gives no kubeconfig: {why}")
    away = {name for one in found if one["item"] in leaving for name in (one["item"], one["address"])}
    configs = [
        one["kubeconfig"] for one in read if urlsplit(server_of(one["kubeconfig"])).hostname not in LOOPBACK
    ]
    configs += [_through(one["address"], one["kubeconfig"]) for one in read]
    configs.sort(
        key=lambda config: (urlsplit(server_of(config)).hostname in away, server_of(config) != current)
    )
    return next(filter(_answers, configs), configs[0])
