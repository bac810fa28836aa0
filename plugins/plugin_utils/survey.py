"""Reads what decides whether a host's node starts at a new version. src/core/hosts judges the result."""

import base64
import re
import shlex
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from cryptography import x509

from .host import HostAction

FIXES = "slipway_upgrade_fixes"


def of_host(
    action: HostAction, variables: dict[str, Any], templar: Any, tasks: list[Any], *, become: bool
) -> dict[str, Any]:
    """One call to the host. `tasks` are the upgrade's, which may say in their vars what they fix."""
    script = re.sub(r"(?m)^ *(#.*)?\n", "", Path(__file__).with_suffix(".sh").read_text())
    paths = [
        str(templar.template(variables.get(name)) or "")
        for name in ("slipway__root", "slipway_mountinfo_path")
    ]
    text = action.output_or_refusal(shlex.join(["sh", "-c", script, "survey", *paths]), become=become)
    facts = [_fact(*line.split(" ", 3)) for line in text.splitlines() if line.count(" ") >= 3]
    claims = [variables.get(FIXES), *(task.get_vars().get(FIXES) for task in tasks)]
    fixes = {fix for claim in claims if claim for fix in _names(templar.template(claim))}
    return {"facts": facts, "fixes": sorted(fixes)}


def shows_volumes(mount_table: bytes) -> bool:
    """A container's table shows none, and would pass for that of a drained node."""
    return bool(re.search(rb"/pods/[^/\s]+/volume|/plugins/kubernetes\.io/", mount_table))


def _names(claim: object) -> list[str]:
    if isinstance(claim, str):
        return claim.replace(",", " ").split()
    if isinstance(claim, list):
        return [str(name) for name in claim]
    raise AnsibleError(f"{FIXES} must be a list, and is {claim}")


def _fact(program: str, kind: str, value: str, file: str) -> dict[str, str]:
    if kind == "certificate":
        try:
            value = _expiry(base64.b64decode(value))
        except ValueError:
            kind, value = "unread", "-"
    return {"program": program, "kind": kind, "value": value, "file": file.strip()}


def _expiry(der: bytes) -> str:
    certificate = x509.load_der_x509_certificate(der)
    # The first name came with cryptography 42, which warns of the second.
    time = getattr(certificate, "not_valid_after_utc", None) or certificate.not_valid_after
    return str(time.strftime("%Y-%m-%dT%H:%M:%SZ"))
