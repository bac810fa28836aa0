import { hasStatus } from "../../core/errors.ts";
import { finding, type Finding } from "../../core/findings/finding.ts";
import {
  customKinds,
  customLoss,
  customResources,
  customTitle,
  shrinkCustom,
  type CustomByKind,
  type CustomKind,
} from "../../core/snapshot/custom.ts";
import type { Context } from "../../ports.ts";
import { unlessForbidden } from "../shared/optional.ts";

interface Groups {
  groups?: { name: string; preferredVersion?: { groupVersion: string } }[];
}

export interface CustomRead {
  custom: CustomByKind;
  /** A warning for each kind that the account may not list. Its object's kind is the CustomKind. */
  findings: Finding[];
}

/** The objects of the operators that are installed: one request, and one more for each of their kinds. */
export async function readCustom({ read }: Context, kinds: CustomKind[] = customKinds): Promise<CustomRead> {
  const discovery = await read.fetch<Groups>(["apis"]).catch(unlessForbidden);
  const served = new Map(discovery?.groups?.map((one) => [one.name, one.preferredVersion?.groupVersion]));
  const findings: Finding[] = [];

  const list = async (name: CustomKind): Promise<unknown[] | undefined> => {
    const { group, kind, plural, only } = customResources[name];
    const apiVersion = served.get(group);
    if (!apiVersion) return undefined;
    try {
      return await read.listAny<ReturnType<typeof shrinkCustom>>({ apiVersion, plural }, {}, (item) =>
        !only || only.includes(item.metadata.name)
          ? shrinkCustom(name, { ...item, apiVersion, kind })
          : undefined,
      );
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      const message = `this account may not read ${customTitle(name)}, so ${customLoss(name)}`;
      const remedy = `grant get, list and watch on ${customTitle(name)}`;
      findings.push(finding("warning", "Forbidden", { kind: name, name: "*" }, message, remedy));
      return undefined;
    }
  };
  const lists = await Promise.all(kinds.map(async (kind) => [kind, await list(kind)] as const));
  return { custom: Object.fromEntries(lists.filter(([, items]) => items)), findings };
}
