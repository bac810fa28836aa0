"""Reads the role's variables. A template for each, in a task's arguments, would take longer than the task."""

from typing import Any

from ansible.errors import AnsibleError

# Each is one setting for the whole roll, and an option of the module.
SHARED = """kubeconfig kubeconfig_from context name namespace target_version selector canary drain accept
    on_blocked gates skip_gates soak pools pause_after window prefer_upgraded exclude_from_load_balancers
    load_balancer_wait report timeout lock_duration takeover"""


def read(templar: Any, variables: dict[str, Any], names: str) -> dict[str, Any]:
    """By their names without `slipway_`. One that is empty is left out, so that module_defaults apply."""
    values: dict[str, Any] = {}
    for name in names.split():
        try:
            values.update(templar.template({name: variables.get(f"slipway_{name}", "")}))
        except AnsibleError as error:
            raise AnsibleError(f"slipway_{name} cannot be evaluated: {error.message}") from None
    return {name: value for name, value in values.items() if value not in ("", variables.get("omit"))}
