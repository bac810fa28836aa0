import { InputError } from "../errors.ts";
import { didYouMean } from "../nearest.ts";
import type { Node } from "./objects.ts";
import { listed } from "../text.ts";

/** The ways in which a node can be meant, the surest first. */
const namings: ((node: Node) => (string | undefined)[])[] = [
  (node) => [node.metadata.name],
  (node) => [
    node.metadata.labels?.["kubernetes.io/hostname"],
    ...(node.status?.addresses ?? []).map(({ address }) => address),
  ],
];

/** Finds nodes by name, hostname label or address, in any letter case. */
export class NodeDirectory {
  readonly #indexes: Map<string, Set<Node>>[];

  constructor(private readonly nodes: Node[]) {
    this.#indexes = namings.map((namesOf) => {
      const index = new Map<string, Set<Node>>();
      for (const node of nodes)
        for (const name of namesOf(node))
          if (name) index.set(name.toLowerCase(), (index.get(name.toLowerCase()) ?? new Set()).add(node));
      return index;
    });
  }

  candidates(name: string): Node[] {
    return [...(this.#indexes.map((index) => index.get(name.trim().toLowerCase())).find(Boolean) ?? [])];
  }

  /** Refuses a name that could mean two nodes. */
  find(name: string): Node | undefined {
    const found = this.candidates(name);
    if (found.length < 2) return found[0];
    const names = listed(found.map((node) => node.metadata.name));
    throw new InputError(`"${name}" is ambiguous: it matches the nodes ${names}; give the node's own name`);
  }

  require(name: string): Node {
    const node = this.find(name);
    if (node) return node;
    const known = this.nodes.map((one) => one.metadata.name);
    throw new InputError(
      `node "${name}" not found by name, hostname label or address${didYouMean(name, known)}`,
    );
  }
}
