"""For the role: what its tasks and its playbook need to know of the run."""

import atexit
import functools
import multiprocessing
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ansible import context

from ..plugin_utils import permit, plays, run_folder, task_files

DOCUMENTATION = """
name: run
author: The slipway developers (!UNKNOWN)
short_description: What the role slipway.k8s.node_upgrade knows of its run
description: It is for that role and its playbook alone, and may change with them.
options:
  _terms:
    description: A question, and its argument if it has one.
    required: true
"""

PARTS = Path(__file__).parents[2] / "roles" / "node_upgrade" / "tasks" / "parts"
# Only these are narrowed by --tags. Any other hook runs whole, as a roll without it could do harm.
NARROWED = ("upgrade", "after_control_plane")


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **_: object) -> list[Any]:
        self.known, self.host = run_folder.load(), variables.get("inventory_hostname", "")
        self.node = self.known.get("hosts", {}).get(self.host, {})
        self.step = run_folder.order_for(self.known, self.host)
        return [getattr(self, f"_{terms[0]}")(*terms[1:])]

    def _node(self) -> dict[str, Any]:
        return {key: value for key, value in self.node.items() if key != "role"}

    def _turn(self) -> dict[str, Any]:
        """What the host is to do now."""
        own = run_folder.load(self.host)
        hooks = own.get("files", {}).get(self.step, [])
        files = hooks if self.step in NARROWED or not hooks else [str(PARTS / "hook.yml")]
        is_retry = self.step == "upgrade" and self.node["name"] in self.known["run"]["turn"]["interrupted"]
        if is_retry and own["handlers"]:
            files = [str(PARTS / "notify.yml"), *files]
        outcome = self.known.get("outcomes", {}).get(self.host, {"hook": self.step, "state": "running"})
        return dict(step=self.step, files=files, hooks=hooks, handlers=own.get("handlers"), outcome=outcome)

    def _due(self) -> str:
        return str(self.known.get("due", ""))

    def _others(self) -> list[str]:
        """The hosts to check whose turn is yet to come."""
        return [host for host in self.known.get("unchecked", []) if host not in self.known["batch"]]

    def _permit(self, own: str = "") -> bool:
        """`own` marks the role's own flush of the handlers."""
        # Only a meta task's condition is evaluated in Ansible's main process.
        if not own and multiprocessing.parent_process() is None:
            _fail_if_left_open()
        return (not own or self.step is not None) and permit.refusal(self.known, self.host, self.step) is None

    def _mark(self, kind: str) -> dict[str, str]:
        """What marks a command line as the upgrade's: an "environment", or arguments for "raw"."""
        if self.step != "upgrade" or kind not in run_folder.load(self.host)["marks"]:
            return {}
        mark = self.node["role"]["mark"]
        # The login shell runs the command as ever, beneath a shell that has the mark for its name.
        shell = f"""/bin/sh -c '"${{SHELL:-/bin/sh}}" "$@"; exit $?' SLIPWAY_TASK={mark}"""
        return {"executable": shell} if kind == "raw" else {"SLIPWAY_TASK": mark}

    def _prepare_main_process(self) -> bool:
        """For a meta task's condition, which is the only way there. Always false."""
        files = (run_folder.load(host).get("files", {}) for host in self.known.get("unchecked", []))
        task_files.search_roles_beside({path for own in files for paths in own.values() for path in paths})
        if any(place.get("play") for place in self.known.get("places", {}).values()):
            _fail_if_left_open()
        return False

    def _handlers(self, given: str) -> str:
        folders = [str(Path.cwd()), *plays.playbook_folders(self._loader)]
        return task_files.find("slipway_upgrade_handlers", given, folders)

    def _waves(self, part: str) -> list[list[str]]:
        """The hosts of one of the playbook's plays, by batch."""
        if not self.known and context.CLIARGS.get("start_at_task"):
            raise AnsibleError(
                "a roll cannot begin at --start-at-task. Run the playbook from "
                "its start: it skips the nodes that are done"
            )
        if not self.known or "end" in self.known:
            return []
        hosts = list(self.known.get("hosts") or self.known["places"])
        if part == "end":
            return [hosts[:1]]
        if part == "after_control_plane":
            run = self.known.get("run", {})
            return [hosts] if run.get("owesHook") and not run["isRehearsal"] else []
        return list(self.known.get("waves", {}).get(part, []))


@functools.cache
def _fail_if_left_open() -> None:
    """After a meta task such as end_play, or if a later play has no host, no task of the role is left to fail
    the run.

    Ansible gives a plugin no say in its exit status, and Python ignores an exit handler's, hence os._exit.
    """

    def check() -> None:
        run = run_folder.load()
        if "batch" not in run or "end" in run:
            return
        print(
            "The roll is unfinished: the playbook ended before all its nodes were done. "
            "See slipway status, and run the same playbook again.",
            file=sys.stderr,
            flush=True,
        )
        sys.stdout.flush()
        shutil.rmtree(run_folder.FOLDER.parent, ignore_errors=True)
        os._exit(2)

    atexit.register(check)
