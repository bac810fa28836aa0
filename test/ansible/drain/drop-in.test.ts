import { CLI, evictionOf, expect, temporaryFile, test } from "../../support/index.ts";

test("the upgrade that died on a pod that had already gone now succeeds", async ({ cluster, proxy }) => {
  const [node] = await cluster.nodes(2);
  const scratch = [{ name: "scratch", emptyDir: {} }];
  const [deploy] = await Promise.all([
    cluster.pod({ on: node, name: "router-1-deploy" }),
    cluster.deployment({ on: node, replicas: 18, volumes: scratch }),
    cluster.daemonSet(),
  ]);
  expect(await cluster.podsOn(node)).toHaveLength(20);
  proxy.before(evictionOf(deploy), () => cluster.remove(deploy));
  const playbook = temporaryFile(
    "upgrade.yml",
    `
- hosts: ${node}
  gather_facts: false
  collections: [slipway.k8s]
  vars:
    openshift: { node: { nodename: ${node.toUpperCase()} } }
  tasks:
    - oc_adm_manage_node:
        node: "{{ openshift.node.nodename | lower }}"
        schedulable: False
      delegate_to: localhost
      retries: 10
      delay: 5
      register: node_unschedulable
      until: node_unschedulable is succeeded
    - command: >
        {{ node_js }} {{ cli }} drain {{ openshift.node.nodename | lower }} -o json
        --force --delete-local-data --ignore-daemonsets
      delegate_to: localhost
      register: drained
    - assert:
        that:
          - node_unschedulable.module_results.nodes == [dict(name='${node}', schedulable=false)]
          - (drained.stdout | from_json).pods | selectattr('outcome', '==', 'gone') | map(attribute='name') | list == ['router-1-deploy']
`,
  );

  const vars = { node_js: process.execPath, cli: CLI };
  const { status, output } = await cluster.runPlaybook({
    playbook,
    vars,
    env: { KUBECONFIG: proxy.kubeconfig },
  });

  expect(status, output).toBe(0);
  expect(proxy.requests.find(evictionOf(deploy))?.status).toBe(404);
  expect(await cluster.podsOn(node)).toHaveLength(1);
});

test("tasks written for k8s_drain and oc_adm_manage_node run, also as k=v and with templated values", async ({
  cluster,
}) => {
  const node = await cluster.node();
  await Promise.all(["a", "b", "c"].map((name) => cluster.pod({ on: node, name, labels: { app: name } })));
  const playbook = temporaryFile(
    "drop-in.yml",
    `
- hosts: localhost
  gather_facts: false
  vars: { seconds: 20, sure: "yes", options: { force: true, terminate_grace_period: 7 } }
  module_defaults:
    group/slipway.k8s.k8s: { kubeconfig: "{{ slipway_kubeconfig }}", verify_ssl: "{{ sure }}" }
  tasks:
    - slipway.k8s.drain: state=cordon name=${node}
      register: cordoned
    - slipway.k8s.drain:
        state: drain
        name: ${node}
        label_selectors: ["app in (a,z)", "app!=b"]
        delete_options:
          force: "{{ sure }}"
          terminate_grace_period: "{{ seconds + 1 }}"
          wait_timeout: "{{ seconds * 3 }}"
          wait_sleep: "5"
          ignore_daemonsets: "{{ omit }}"
          disable_eviction:
    - slipway.k8s.drain: name=${node} pod_selectors=app=b delete_options="{{ options }}"
    - slipway.k8s.oc_adm_manage_node: node=${node} evacuate=yes force=True grace_period={{ seconds }} debug=no
    - slipway.k8s.manage_node: { node: ["${node}"], schedulable: "{{ seconds > 0 }}" }
    - assert:
        that: cordoned.changed and cordoned.result == 'node ${node} marked unschedulable.'
`,
  );

  const { status, output } = await cluster.runPlaybook({ playbook, env: { KUBECONFIG: undefined } });

  expect(status, output).toBe(0);
  const evictions = await cluster.audit.evictions();
  expect(evictions.map(({ name, body }) => [name, body!.deleteOptions.gracePeriodSeconds])).toEqual([
    ["a", 21],
    ["b", 7],
    ["c", 20],
  ]);
  expect(await cluster.isCordoned(node)).toBe(false);
});
