import fc from "fast-check";
import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { placeOf } from "../../../src/core/storage/mounts/layout.ts";
import { parseMountTable, patternOf } from "../../../src/core/storage/mounts/table.ts";
import { mountsIn } from "../../../src/steps/storage/read-mounts.ts";

interface Row {
  path: string;
  type: string;
  source: string;
}

const escaped = (text: string) =>
  text.replace(/[ \t\n\\]/g, (one) => `\\${one.charCodeAt(0).toString(8).padStart(3, "0")}`);
const writers = {
  mountinfo: ({ path, type, source }: Row, id: number) =>
    `${id} 1 0:${id} / ${escaped(path)} rw,relatime ${"shared:1 ".repeat(id % 3)}- ${type} ${escaped(source)} rw,size=4k\n`,
  "/proc/mounts": ({ path, type, source }: Row) =>
    `${escaped(source)} ${escaped(path)} ${type} rw,relatime 0 0\n`,
  mount: ({ path, type, source }: Row) => `${source} on ${path} type ${type} (rw,relatime)\n`,
};
const read = (text: string) =>
  parseMountTable(text).map(({ path, type, source }) => ({ path, type, source }));

const POD = "/var/lib/my kubelet/pods/u1";
const rows = [
  { path: "/", type: "ext4", source: "/dev/sda1" },
  { path: `${POD}/volumes/kubernetes.io~secret/token`, type: "tmpfs", source: "tmpfs" },
  { path: `${POD}/volumes/kubernetes.io~nfs/pv1`, type: "nfs4", source: "nas:/an export" },
];
const table = rows.map(writers.mountinfo).join("");
const base64 = (text: string, encoding?: BufferEncoding) => Buffer.from(text, encoding).toString("base64");

describe("a mount table", () => {
  test.for(
    Object.entries({
      mountinfo: table,
      "/proc/mounts": rows.map(writers["/proc/mounts"]).join(""),
      "the output of mount": rows.map(writers.mount).join(""),
      CRLF: table.replaceAll("\n", "\r\n"),
      "no last newline": table.trimEnd(),
      "a byte order mark": `\ufeff${table}`,
      base64: base64(table),
      "wrapped base64": base64(table).replace(/.{76}/g, "$& \r\n"),
      "base64 of UTF-16": base64(`\ufeff${table}`, "utf16le"),
      "a stale NFS mount": table.replace("pv1", "pv1\\040(deleted)"),
    }),
  )("reads the same from %s", ([, text]) => {
    expect(mountsIn(text, "it").kubelet).toMatchObject(rows.slice(1));
  });

  test.for([
    ["", "is empty"],
    [" \r\n\n", "is empty"],
    ["cat: /proc/1/mountinfo: Permission denied\n", "is not a mount table"],
    ["/dev/sda1 / ext4 defaults 0 0\n", "is not a mount table"],
    ["/proc/1/mountinfo", "give a path as mountinfo_path"],
    [base64("root:x:0:0:root:/root:/bin/sh\n"), "is not a mount table"],
    [base64(table).slice(0, -7), "cut off"],
    [table.slice(0, -40), "cut off"],
    [table.slice(0, -3), "cut off"],
    [table.replace(" - tmpfs", ""), "line 2"],
  ])("refuses %j", ([text, cause]) => {
    expect(() => mountsIn(text!, "it")).toThrow(cause);
  });

  test("keeps to the kubelet root that it is given", () => {
    expect(mountsIn(table, "it", "/var/lib/my kubelet/").kubelet).toHaveLength(2);
    expect(mountsIn(table, "it", "/var/lib")).toMatchObject({
      kubelet: [],
      otherRoots: ["/var/lib/my kubelet"],
    });
  });

  test("has patterns by which grep -F finds each mount, and no other", () => {
    const paths = ["/k/a", "/k/ab", "/k/a b", "/data/k/a", "/kübelet/pods/u1/v", "/kübelet/pods/u2/v"];
    const bindOfTheFirst = "9 1 8:1 /k/a /elsewhere rw - ext4 /dev/sda1 rw\n";
    for (const write of Object.values(writers)) {
      const lines = paths.map((path, id) => write({ path, type: "nfs", source: "nas:/" }, id));
      const input = lines.join("") + (write === writers.mountinfo ? bindOfTheFirst : "");
      const patterns = parseMountTable(lines.join("")).map(patternOf);
      expect(patterns.join("")).toMatch(/^[ -~]+$/);
      expect(patterns.map((one) => String(spawnSync("grep", ["-F", "-e", one], { input }).stdout))).toEqual(
        lines,
      );
    }
  });
});

describe("any mount table", () => {
  const piece = fc.constantFrom(
    "a",
    "-",
    " ",
    "\t",
    "\n",
    "\\",
    "\\040",
    "é",
    "/",
    " - ",
    " on ",
    "{{",
    "\u2028",
  );
  const word = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(""));
  const row = fc.record({
    path: word.map((name) => `/${name}`),
    type: fc.constantFrom("ext4", "tmpfs", "fuse.sshfs"),
    source: word,
  });
  const anyRows = fc.array(row, { minLength: 1, maxLength: 6 });
  const seeded = { seed: 3, numRuns: 500 };

  test.for(["mountinfo", "/proc/mounts"] as const)("comes back from %s as it was written", (format) => {
    const visible = anyRows.filter((all) => !all.some(({ source }) => source.startsWith("\u2028")));
    fc.assert(
      fc.property(visible, (all) => void expect(read(all.map(writers[format]).join(""))).toEqual(all)),
      seeded,
    );
  });

  test("is refused when cut anywhere before a line's last field", () => {
    const cutTable = (all: Row[], at: number) => {
      const last = writers.mountinfo(all.at(-1)!, 7);
      return all.map(writers.mountinfo).join("") + last.slice(0, 1 + (at % last.lastIndexOf(" rw,size")));
    };
    fc.assert(
      fc.property(
        anyRows,
        fc.nat(),
        (all, at) => void expect(() => read(cutTable(all, at))).toThrow("cut off"),
      ),
      seeded,
    );
  });
});

test.for([
  ["pods/u1/volumes/kubernetes.io~csi/pv1/mount", { podId: "u1", plugin: "csi", name: "pv1" }],
  ["pods/u1/volumes/kubernetes.io~empty-dir/cache", { podId: "u1", plugin: "empty-dir", name: "cache" }],
  ["pods/u1/volumes/acme~cifs/pv1", { podId: "u1", plugin: "acme~cifs", name: "pv1" }],
  ["pods/u1/volume-subpaths/pv1/app/0", { podId: "u1", plugin: "subpath", name: "pv1" }],
  ["plugins/kubernetes.io/csi/pv/pv1/globalmount", { podId: undefined, name: "pv1" }],
  [
    "plugins/kubernetes.io/csi/rbd.csi.ceph.com/abc123/globalmount/0001-vol",
    { podId: undefined, diskId: "abc123" },
  ],
  ["plugins/kubernetes.io/csi/volumeDevices/publish/pv1/u1", { podId: "u1", name: "pv1" }],
  ["plugins/kubernetes.io/csi/volumeDevices/pv1/dev/u1", { podId: "u1", name: "pv1" }],
  ["plugins/kubernetes.io/csi/volumeDevices/staging/pv1/0001-vol", { podId: undefined, name: "pv1" }],
  ["plugins/kubernetes.io/local-volume/mounts/pv1", { plugin: "local-volume", name: "pv1" }],
  ["plugins/kubernetes.io/aws-ebs/mounts/aws/eu-west-1a/vol-1", { plugin: "aws-ebs", diskId: "vol-1" }],
  ["plugins/kubernetes.io/fc/volumeDevices/500a-lun-0/u1", { podId: "u1", diskId: "500a-lun-0" }],
] as const)("the layout %s is known under any root", ([path, place]) => {
  for (const root of ["/var/lib/kubelet", "/var/lib/origin/openshift.local.volumes", "/pods/k0s", ""])
    expect(placeOf(`${root}/${path}`)).toMatchObject({ root, ...place });
});

test.for(["/var/lib/kubelet", "/var/lib/kubelet/pods", "/var/log/pods/u1/app", "/var/lib/docker/plugins/x"])(
  "%s is not a volume",
  (path) => expect(placeOf(path)).toBeUndefined(),
);
