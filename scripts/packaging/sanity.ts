/** The versions of ansible-core whose `ansible-test sanity` gets a list of exceptions. */
const CORES = ["2.16", "2.17", "2.18", "2.19", "2.20", "2.21"];

/** By path. Ansible's checks expect every module to be in Python, and every action to be for users. */
export function sanityExceptions(files: string[]): Record<string, string> {
  const lines = files.flatMap((file) => {
    if (file.endsWith(".cjs")) return `${file} shebang # a module for Node.js`;
    if (file.includes("/host_scripts/")) return `${file} shellcheck!skip # a part of a script`;
    const [, action] = /^plugins\/action\/(\w+)\.py$/.exec(file) ?? [];
    const isInternal = action && !files.includes(`plugins/modules/${action}.yml`);
    return isInternal ? `${file} action-plugin-docs # only the role calls it` : [];
  });
  return Object.fromEntries(
    CORES.map((core) => [`tests/sanity/ignore-${core}.txt`, `${lines.join("\n")}\n`]),
  );
}
