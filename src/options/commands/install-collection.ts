import { defineCommand } from "../table.ts";

export const command = defineCommand({
  name: "install_collection",
  summary: "Install the Ansible collection slipway.k8s",
  description: [
    "Hands the collection that came with this program to ansible-galaxy, in place of any other version.",
  ],
  options: {
    collections_path: {
      type: "path",
      flags: ["collections-path", "p"],
      description: "Where to install it. Otherwise the first of Ansible's collection paths.",
    },
  },
  returns: { path: { type: "str", description: "The collection's folder." } },
  examples: {},
});
