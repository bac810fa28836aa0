"""What the role's two actions on a host share. They use its shell alone, which is quicker than a module."""

import base64
import re
import shlex
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase


def reason(error: AnsibleError) -> str:
    text = " ".join(str(error.message).split())
    return f"it is unreachable: {text}" if isinstance(error, AnsibleConnectionFailure) else text


class HostAction(ActionBase):  # type: ignore[misc]
    """Its task has `become: true`, so that the plugin can choose for each command."""

    _supports_check_mode = True

    def output_of(self, command: str, *, become: bool) -> str:
        """Between marks, since a login may print something of its own."""
        marked = f"echo '<slipway>' && {command} && echo '</slipway>'"
        result: dict[str, Any] = self._low_level_execute_command(marked, sudoable=become)
        found = re.search(r"<slipway>\s(.*)</slipway>", result["stdout"], re.DOTALL)
        if not found:
            raise AnsibleError(result["stderr"] or result["stdout"] or f"exit status {result['rc']}")
        return found[1].strip()

    def output_or_refusal(self, command: str, *, become: bool) -> str:
        """For a command that cannot fail by itself."""
        try:
            return self.output_of(command, become=become)
        except AnsibleConnectionFailure:
            raise
        except AnsibleError as error:
            raise AnsibleError(f"{'become' if become else 'sh'} fails on it: {reason(error)}") from None

    def mount_table(self, path: str) -> bytes:
        """It is only ever read: a stat of a dead NFS mount would hang."""
        command = f"base64 < {shlex.quote(path)}"
        try:
            return base64.b64decode(self.output_of(command, become=False))
        except AnsibleConnectionFailure:
            raise
        except AnsibleError:
            # With hidepid, only root sees /proc/1.
            try:
                return base64.b64decode(self.output_of(command, become=True))
            except AnsibleError as error:
                raise AnsibleError(f"its mount table {path} cannot be read: {reason(error)}") from None

    def boot_and_mounts(self, boot_id_path: str, mountinfo_path: str) -> tuple[dict[str, str], bytes]:
        """In one call, unless the table is hidden. What a host does not tell of its boot is empty."""
        reads = [
            f"cat {shlex.quote(boot_id_path)}",
            "sed -n 's/^btime //p' /proc/stat",
            f"base64 < {shlex.quote(mountinfo_path)}",
        ]
        text = self.output_of(
            'echo "' + ",".join(f"$( ({read}) 2>/dev/null)" for read in reads) + '"', become=False
        )
        boot_id, booted_at, table = text.rsplit(",", 2)
        mounts = base64.b64decode(table) if table or not mountinfo_path else self.mount_table(mountinfo_path)
        return {"boot_id": boot_id, "booted_at": booted_at}, mounts
