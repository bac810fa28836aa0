/** What a connection takes from the machine that it runs on. */
export interface Machine {
  env: NodeJS.ProcessEnv;
  /** Where a pod's service account is mounted. */
  accountFolder: string;
}

export const thisMachine: Machine = {
  env: process.env,
  accountFolder: "/var/run/secrets/kubernetes.io/serviceaccount",
};
