/** What the process finds around it. */
export interface Surroundings {
  env: NodeJS.ProcessEnv;
  /** Where a pod's service account is mounted. */
  accountFolder: string;
}

export const ownSurroundings: Surroundings = {
  env: process.env,
  accountFolder: "/var/run/secrets/kubernetes.io/serviceaccount",
};
