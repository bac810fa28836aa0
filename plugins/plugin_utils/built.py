"""The modules are built from TypeScript, which ansible-galaxy cannot do when it installs a git branch."""

import shlex
from pathlib import Path

from ansible.errors import AnsibleActionFail

COLLECTION = Path(__file__).parents[2]


def require_built() -> None:
    if not any(COLLECTION.glob("plugins/modules/*.cjs")):
        raise AnsibleActionFail(
            "slipway.k8s was installed from a git branch, so its modules are not built. Nothing was changed. "
            "Name a release's tag as the version in requirements.yml, or build this copy with: "
            f"npm --prefix {shlex.quote(str(COLLECTION))} run build"
        )
