import { delimiter, dirname, join } from "node:path";

const USERS_OWN =
  /^(KUBE|K8S_AUTH_|ANSIBLE_|ETCD_|(https?|all|no)_proxy$|NODE_(OPTIONS|EXTRA_CA_CERTS)$|FORCE_COLOR$|XDG_CACHE_HOME$)/i;

/** An environment in which no program can reach the user's own cluster, kubeconfig, proxy or Ansible files. */
export function isolatedEnvironment(home: string, programFolders: string[] = []): NodeJS.ProcessEnv {
  const ansibleHome = join(home, ".ansible");
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !USERS_OWN.test(name))),
    HOME: home,
    PATH: [...programFolders, dirname(process.execPath), process.env.PATH].join(delimiter),
    // Ansible refuses to start under a locale that is not UTF-8.
    LC_ALL: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
    ANSIBLE_HOME: ansibleHome,
    ANSIBLE_LOCAL_TEMP: join(ansibleHome, "tmp"),
    ANSIBLE_REMOTE_TEMP: join(ansibleHome, "tmp"),
    ANSIBLE_ASYNC_DIR: join(ansibleHome, "async"),
  };
}
