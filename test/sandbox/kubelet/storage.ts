import { ignoring, type Api, type Manifest } from "../api.ts";
import { Informer } from "../informer.ts";
import { mountsOf, type Mount } from "./mounts.ts";
import type { SimulatedNode } from "./node.ts";

const ATTACHMENTS = "/apis/storage.k8s.io/v1/volumeattachments";
const FINALIZER = "external-attacher/sandbox";

/** Mounts and unmounts pods' volumes, and stands in for a CSI attacher. */
export class Storage {
  readonly heldDetaches = new Set<string>();
  readonly heldMounts = new Set<string>();
  private readonly api: Api;
  private readonly attachments: Informer;
  /** Pods that have gone, but whose mounts have not. */
  private readonly lingering = new WeakSet<Mount[]>();

  constructor(api: Api) {
    this.api = api;
    this.attachments = new Informer(api, ATTACHMENTS);
  }

  async start(): Promise<void> {
    await this.attachments.start((attachment) => attachment && void this.serve(attachment));
  }

  /** Catches up after a release, or after a write that failed. */
  async serveAll(): Promise<void> {
    await Promise.all(this.attachments.items().map((attachment) => this.serve(attachment)));
  }

  /** False while a claim is unbound, or a volume is not yet attached. */
  async mount(pod: Manifest, node: SimulatedNode, nodeObject: Manifest | undefined): Promise<boolean> {
    // A static pod's folder is named after its manifest's hash, not after its mirror's UID.
    const podId = pod.metadata.annotations?.["kubernetes.io/config.mirror"] ?? pod.metadata.uid;
    const mounts: Mount[] = [];
    for (const volume of pod.spec.volumes ?? []) {
      const claim = volume.ephemeral
        ? `${pod.metadata.name}-${volume.name}`
        : volume.persistentVolumeClaim?.claimName;
      const bound = claim && (await this.volumeOf(pod.metadata.namespace, claim));
      if (claim && !bound) return false;
      mounts.push(...mountsOf(node.root, podId, bound?.metadata.name ?? volume.name, bound?.spec ?? volume));
    }
    const attached = new Set(nodeObject?.status.volumesAttached?.map((volume: Manifest) => volume.name));
    if (mounts.some(({ attachment }) => attachment && !attached.has(attachment))) return false;
    if (mounts.length > 0) {
      node.mounts.set(pod.metadata.uid, mounts);
      node.publishMounts();
    }
    return true;
  }

  unmount(podUid: string, node: SimulatedNode): void {
    const mounts = node.mounts.get(podUid);
    if (!mounts) return;
    node.mounts.delete(podUid);
    this.leave(
      node,
      `held ${podUid}`,
      mounts.filter(({ volume }) => this.heldMounts.has(volume)),
    );
  }

  /** Pods that were removed while the kubelet was away. */
  unmountOrphans(node: SimulatedNode, exists: (podUid: string) => boolean): void {
    for (const [uid, mounts] of [...node.mounts])
      if (!this.lingering.has(mounts) && !exists(uid)) this.unmount(uid, node);
  }

  leave(node: SimulatedNode, key: string, mounts: Mount[]): void {
    this.lingering.add(mounts);
    if (mounts.length > 0) node.mounts.set(key, mounts);
    else node.mounts.delete(key);
    node.publishMounts();
  }

  release(volume: string, node: SimulatedNode): void {
    for (const [key, mounts] of [...node.mounts]) {
      if (this.lingering.has(mounts))
        this.leave(
          node,
          key,
          mounts.filter((mount) => mount.volume !== volume),
        );
    }
  }

  private async volumeOf(namespace: string, claimName: string): Promise<Manifest | undefined> {
    const path = `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${claimName}`;
    const name = (await this.api.get(path).catch(ignoring(404)))?.spec.volumeName;
    return name && this.api.get(`/api/v1/persistentvolumes/${name}`).catch(ignoring(404));
  }

  private async serve({ metadata, spec, status }: Manifest): Promise<void> {
    const path = `${ATTACHMENTS}/${metadata.name}`;
    const setFinalizers = (finalizers: string[]) =>
      this.api.patch(path, { metadata: { uid: metadata.uid, finalizers } });
    const isOurs = metadata.finalizers?.includes(FINALIZER);
    try {
      if (metadata.deletionTimestamp) {
        if (isOurs && !this.heldDetaches.has(spec.source.persistentVolumeName)) await setFinalizers([]);
      } else if (!isOurs) await setFinalizers([...(metadata.finalizers ?? []), FINALIZER]);
      else if (!status.attached) await this.api.patch(`${path}/status`, { status: { attached: true } });
    } catch {
      // serveAll() tries again.
    }
  }
}
