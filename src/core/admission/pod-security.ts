import type { Container, PodSpec } from "../kube/objects.ts";
import type { Labels } from "../kube/selector.ts";
import { parseVersion } from "../kube/version.ts";
import { APPARMOR_PREFIX, unsafeVolumes } from "../snapshot/pod.ts";
import { ENFORCE_LABEL } from "../snapshot/shrink.ts";
import { containersOf } from "./replacement.ts";

export interface Standard {
  level: "baseline" | "restricted";
  /** The minor version of Kubernetes whose rules apply. */
  minor: number;
}

/** The newest rules that every server in use may have. */
const KNOWN_MINOR = 34;

/** What a namespace with these labels enforces. */
export function standardOf(labels: Labels, serverVersion = ""): Standard | undefined {
  const level = labels?.[ENFORCE_LABEL] ?? "privileged";
  if (level === "privileged") return undefined;
  const pinned = parseVersion(labels?.[`${ENFORCE_LABEL}-version`] ?? "")?.minor ?? Infinity;
  const minor = Math.min(pinned, parseVersion(serverVersion)?.minor ?? KNOWN_MINOR);
  return { level: level === "baseline" ? level : "restricted", minor };
}

type Settings = NonNullable<Container["securityContext"]>;

interface Subject {
  spec: PodSpec;
  annotations: Labels;
  minor: number;
  containers: Container[];
  /** The security context of each container, and then with the pod's too. */
  own: Settings[];
  all: Settings[];
}

/** By what is wrong with a pod that fails it. */
type Checks = Record<string, (subject: Subject) => unknown>;

const words = (text: string): string[] => text.split(/\s+/);
const CAPABILITIES = words(`AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP
  SETGID SETPCAP SETUID SYS_CHROOT`);
/** Each with the minor version from which it is allowed. */
const since = (...groups: [number, string][]): Map<string, number> =>
  new Map(groups.flatMap(([minor, names]) => words(names).map((name) => [name, minor])));
const SYSCTLS = since(
  [0, "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies"],
  [0, "net.ipv4.ping_group_range net.ipv4.ip_unprivileged_port_start"],
  [27, "net.ipv4.ip_local_reserved_ports"],
  [29, "net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout"],
  [29, "net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes"],
  [32, "net.ipv4.tcp_rmem net.ipv4.tcp_wmem"],
);
const SELINUX_TYPES = since([0, "container_t container_init_t container_kvm_t"], [31, "container_engine_t"]);

const isAllowed = (names: Map<string, number>, name: string, minor: number): boolean =>
  (names.get(name) ?? Infinity) <= minor;
const isUnconfined = (profile?: { type: string }): boolean =>
  profile !== undefined && profile.type !== "RuntimeDefault" && profile.type !== "Localhost";
/** Root in a user namespace is not the host's root. */
const mayBeRoot = ({ spec, minor }: Subject): boolean => minor >= 35 && spec.hostUsers === false;
const isLinux = ({ spec, minor }: Subject): boolean => minor < 25 || spec.os?.name !== "windows";
const unmasksProc = ({ own }: Subject): boolean =>
  own.some(({ procMount = "Default" }) => procMount !== "Default");

const baseline: Checks = {
  hostNetwork: ({ spec }) => spec.hostNetwork,
  hostPID: ({ spec }) => spec.hostPID,
  hostIPC: ({ spec }) => spec.hostIPC,
  "a privileged container": ({ own }) => own.some(({ privileged }) => privileged),
  "a hostPath volume": ({ spec }) => spec.volumes?.some(({ hostPath }) => hostPath),
  "a hostPort": ({ containers }) => containers.some(({ ports }) => ports?.some(({ hostPort }) => hostPort)),
  "added capabilities": ({ own }) =>
    own.some(({ capabilities }) => capabilities?.add?.some((name) => !CAPABILITIES.includes(name))),
  "a Windows host process": ({ all }) => all.some(({ windowsOptions }) => windowsOptions?.hostProcess),
  "an unconfined AppArmor profile": ({ all, annotations = {} }) =>
    all.some(({ appArmorProfile }) => isUnconfined(appArmorProfile)) ||
    Object.entries(annotations).some(
      ([key, value]) => key.startsWith(APPARMOR_PREFIX) && !/^(runtime\/default$|localhost\/|$)/.test(value),
    ),
  "custom seLinuxOptions": ({ all, minor }) =>
    all.some(
      ({ seLinuxOptions: { type, user, role } = {} }) =>
        user || role || (type && !isAllowed(SELINUX_TYPES, type, minor)),
    ),
  "an unmasked procMount": (subject) => unmasksProc(subject) && !mayBeRoot(subject),
  "an unconfined seccompProfile": ({ all, minor }) =>
    minor >= 19 && all.some(({ seccompProfile }) => isUnconfined(seccompProfile)),
  "unsafe sysctls": ({ spec, minor }) =>
    spec.securityContext?.sysctls?.some(({ name }) => !isAllowed(SYSCTLS, name, minor)),
  "a host in a probe or lifecycle hook": ({ containers, minor }) =>
    minor >= 34 &&
    containers
      .flatMap(({ livenessProbe, readinessProbe, startupProbe, lifecycle }) => [
        ...[livenessProbe, readinessProbe, startupProbe],
        ...[lifecycle?.postStart, lifecycle?.preStop],
      ])
      .some((handler) => handler?.httpGet?.host || handler?.tcpSocket?.host),
};

const restricted: Checks = {
  "a restricted volume type": ({ spec }) =>
    spec.volumes?.some((volume) => unsafeVolumes.some((type) => type !== "hostPath" && type in volume)),
  "an unmasked procMount": unmasksProc,
  "no allowPrivilegeEscalation: false": (subject) =>
    subject.minor >= 8 &&
    isLinux(subject) &&
    subject.own.some((one) => one.allowPrivilegeEscalation !== false),
  "no runAsNonRoot: true": (subject) => {
    const inherited = subject.spec.securityContext?.runAsNonRoot;
    const mayRunAsRoot =
      inherited === false || subject.own.some(({ runAsNonRoot = inherited }) => !runAsNonRoot);
    return mayRunAsRoot && !mayBeRoot(subject);
  },
  "runAsUser: 0": (subject) =>
    subject.minor >= 23 && !mayBeRoot(subject) && subject.all.some(({ runAsUser }) => runAsUser === 0),
  "no seccompProfile": (subject) =>
    subject.minor >= 19 &&
    isLinux(subject) &&
    !subject.spec.securityContext?.seccompProfile &&
    subject.own.some(({ seccompProfile }) => !seccompProfile),
  "capabilities other than drop: [ALL]": (subject) =>
    subject.minor >= 22 &&
    isLinux(subject) &&
    subject.own.some(
      ({ capabilities: { add = [], drop = [] } = {} }) =>
        !drop.includes("ALL") || add.some((name) => name !== "NET_BIND_SERVICE"),
    ),
};

/** What the Pod Security Standard has against a pod. Each completes "it has ". */
export function violationsOf(spec: PodSpec, annotations: Labels, { level, minor }: Standard): string[] {
  const containers = containersOf(spec);
  const own = containers.map(({ securityContext }) => securityContext ?? {});
  const subject = { spec, annotations, minor, containers, own, all: [...own, spec.securityContext ?? {}] };
  // Early snapshots kept neither the containers' names nor their settings, so a missing setting means nothing.
  const isWhole = containers.every(({ name }) => name);
  const checks = Object.entries(
    level === "restricted" && isWhole ? { ...baseline, ...restricted } : baseline,
  );
  return checks.flatMap(([fault, fails]) => (fails(subject) ? fault : []));
}
