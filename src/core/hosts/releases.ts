import { finding, type Finding } from "../findings/finding.ts";
import { parseVersion } from "../kube/version.ts";

/**
 * What each minor version of Kubernetes needs that the one before did not. For a new release, add a row and
 * raise COMPLETE_UP_TO:
 * - flags: compare `kubelet --help` of the two versions, and read the changelog's urgent notes;
 * - gates: compare test/compatibility_lifecycle/reference/versioned_feature_list.yaml in their sources.
 */
const RELEASES: Record<number, Row> = {
  26: {
    runtimes: { containerd: "1.6" },
    removedFlags: `add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size
      logtostderr one-output skip-headers skip-log-headers stderrthreshold`,
    removedGates: `CSIMigrationOpenStack CSRDuration DefaultPodTopologySpread DynamicKubeletConfig IndexedJob
      NonPreemptingPriority PodAffinityNamespaceSelector PodOverhead PreferNominatedNode
      ServiceLBNodePortControl ServiceLoadBalancerClass SuspendJob`,
  },
  27: {
    removedFlags: `container-runtime`,
    removedGates: `CSIInlineVolume CSIMigration CSIMigrationAWS CSIMigrationAzureDisk
      ControllerManagerLeaderMigration DaemonSetUpdateSurge EphemeralContainers ExpandCSIVolumes
      ExpandInUsePersistentVolumes ExpandPersistentVolumes IdentifyPodOS LocalStorageCapacityIsolation
      NetworkPolicyEndPort StatefulSetMinReadySeconds`,
  },
  28: {
    removedGates: `AdvancedAuditing CSIMigrationGCE CSIStorageCapacity DelegateFSGroupToCSIDriver
      DevicePlugins DisableAcceleratorUsageMetrics DryRun EndpointSliceTerminatingCondition
      KubeletCredentialProviders MixedProtocolLBService NetworkPolicyStatus PodHasNetworkCondition PodSecurity
      ServiceIPStaticSubrange ServiceInternalTrafficPolicy UserNamespacesStatelessPodsSupport
      WindowsHostProcessContainers`,
  },
  29: {
    removedFlags: `master-service-namespace`,
    removedGates: `CSIMigrationvSphere CronJobTimeZone DownwardAPIHugePages GRPCContainerProbe
      JobMutableNodeSchedulingDirectives JobTrackingWithFinalizers LegacyServiceAccountTokenNoAutoGeneration
      MultiCIDRRangeAllocator OpenAPIV3 ProbeTerminationGracePeriod RetroactiveDefaultStorageClass
      SeccompDefault TopologyManager`,
  },
  30: {
    removedFlags: `azure-container-registry-config`,
    removedGates: `APISelfSubjectReview CSIMigrationAzureFile ExpandedDNSConfig
      ExperimentalHostUserNamespaceDefaulting IPTablesOwnershipCleanup KubeletPodResources
      KubeletPodResourcesGetAllocatable LegacyServiceAccountTokenTracking MinimizeIPTablesRestore
      ProxyTerminatingEndpoints RemoveSelfLink SecurityContextDeny`,
    lockedOn: `AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint CloudDualStackNodeIPs
      ConsistentHTTPGetHandlers HPAContainerMetrics LegacyServiceAccountTokenCleanUp
      MinDomainsInPodTopologySpread NewVolumeManagerReconstruction PodHostIPs PodSchedulingReadiness
      StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares`,
  },
  31: {
    removedFlags: `iptables-drop-bit iptables-masquerade-bit keep-terminated-pod-volumes`,
    removedGates: `APIPriorityAndFairness CSIMigrationRBD CSINodeExpandSecret ConsistentHTTPGetHandlers
      CustomResourceValidationExpressions DefaultHostNetworkHostPortsInPodTemplates InTreePluginAWSUnregister
      InTreePluginAzureDiskUnregister InTreePluginAzureFileUnregister InTreePluginGCEUnregister
      InTreePluginOpenStackUnregister InTreePluginRBDUnregister InTreePluginvSphereUnregister JobReadyPods
      ReadWriteOncePod ServiceNodePortStaticSubrange SkipReadOnlyValidationGCE`,
    lockedOn: `AppArmor AppArmorFields DevicePluginCDIDevices DisableCloudProviders
      DisableKubeletCloudCredentialProviders ElasticIndexedJob JobPodFailurePolicy
      KubeProxyDrainingTerminatingNodes LogarithmicScaleDown PDBUnhealthyPodEvictionPolicy
      PersistentVolumeLastPhaseTransitionTime PodDisruptionConditions StatefulSetStartOrdinal`,
  },
  32: {
    removedGates: `CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF
      LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction
      NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply ServerSideFieldValidation
      StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares`,
    lockedOn: `CronJobsScheduledAnnotation CustomResourceFieldSelectors LoadBalancerIPMode MemoryManager
      PodIndexLabel RetryGenerateName ServiceAccountTokenJTI ServiceAccountTokenNodeBindingValidation
      ServiceAccountTokenPodNodeInfo SizeMemoryBackedVolumes StatefulSetAutoDeletePVC
      StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks StructuredAuthorizationConfiguration`,
    lockedOff: `AllowServiceLBStatusOnNonLB`,
  },
  33: {
    removedGates: `APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor
      AppArmorFields CPUManager DisableCloudProviders DisableKubeletCloudCredentialProviders
      EfficientWatchResumption JobPodFailurePolicy KubeProxyDrainingTerminatingNodes
      PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime RemainingItemCount
      VolumeCapacityPriority WatchBookmark`,
    lockedOn: `AnyVolumeDataSource BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting
      CSIMigrationPortworx HonorPVReclaimPolicy JobBackoffLimitPerIndex JobSuccessPolicy
      MatchLabelKeysInPodAffinity NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread
      RecursiveReadOnlyMounts ServiceAccountTokenNodeBinding ServiceTrafficDistribution SidecarContainers
      TopologyAwareHints`,
    lockedOff: `WatchFromStorageWithoutResourceVersion`,
  },
  34: {
    removedFlags: `cloud-config register-schedulable`,
    removedGates: `DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions
      StatefulSetStartOrdinal`,
    lockedOn: `APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors
      AuthorizeWithSelectors ConsistentListFromCache JobPodReplacementPolicy KubeletCgroupDriverFromCRI
      KubeletTracing MultiCIDRServiceAllocator NodeSwap OrderedNamespaceDeletion PodLifecycleSleepAction
      PodLifecycleSleepActionAllowZero ProbeHostPodSecurityStandards RecoverVolumeExpansionFailure
      RelaxedDNSSearchValidation RelaxedEnvironmentVariableValidation ResilientWatchCacheInitialization
      SchedulerQueueingHints SeparateTaintEvictionController StreamingCollectionEncodingToJSON
      StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration WinDSR WinOverlay`,
  },
  35: {
    cgroupV2: true,
    kubeadmRemoves: "pod-infra-container-image",
    removedFlags: `pod-infra-container-image`,
    removedGates: `AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode
      PodIndexLabel ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC
      StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks UserNamespacesPodSecurityStandards`,
    lockedOn: `AggregatedDiscoveryRemoveBetaType DisableAllocatorDualWrite DynamicResourceAllocation
      ExecProbeTimeout ImageMaximumGCAge InPlacePodVerticalScaling JobManagedBy PodObservedGenerationTracking
      PreferSameTrafficDistribution SupplementalGroupsPolicy SystemdWatchdog`,
    lockedOff: `AllowOverwriteTerminationGracePeriodSeconds`,
  },
  36: {
    removedGates: `CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus
      InTreePluginPortworxUnregister MemoryManager ServiceTrafficDistribution
      StructuredAuthorizationConfiguration TopologyAwareHints WatchFromStorageWithoutResourceVersion`,
    lockedOn: `CSIServiceAccountTokenSecrets DRAAdminAccess DeclarativeValidation DisableNodeKubeProxyVersion
      ExternalServiceAccountTokenSigner ImageVolume KubeletFineGrainedAuthz KubeletPSI
      KubeletPodResourcesDynamicResources KubeletPodResourcesGet MutableCSINodeAllocatableCount NodeLogQuery
      ProcMountType SELinuxChangePolicy UserNamespacesSupport VolumeAttributesClass`,
    lockedOff: `GitRepoVolumeDriver SeparateCacheWatchRPC`,
  },
  37: {
    removedFlags: `application-metrics-count-limit boot-id-file container-hints containerd
      containerd-namespace enable-load-reader event-storage-age-limit event-storage-event-limit
      global-housekeeping-interval log-cadvisor-usage machine-id-file storage-driver-buffer-duration
      storage-driver-db storage-driver-host storage-driver-password storage-driver-secure storage-driver-table
      storage-driver-user`,
    removedGates: `GangScheduling PreventStaticPodAPIReferences RelaxedDNSSearchValidation
      WorkloadAwarePreemption`,
  },
  38: {
    runtimes: { containerd: "2.0", "cri-o": "1.28" },
  },
};

/** Later rows hold only what has been announced. */
const COMPLETE_UP_TO = 36;

/** etcd 3.6 may bring back members that were removed, unless 3.5.26 has run on its data first. */
export const ETCD = {
  next: "3.6",
  safe: "3.5.26",
  firstWithNext: { k3s: "1.34.0", rke2: "1.33.11" },
  /** In the third revision of each: +k3s3 and +rke2r3. */
  firstSafe: ["1.32.11", "1.33.7"],
};

type List = "removedFlags" | "removedGates" | "lockedOn" | "lockedOff";

interface Requirements {
  /** The kubelet refuses cgroup v1, unless failCgroupV1 is false. */
  cgroupV2?: true;
  /** The oldest version of each container runtime that works. */
  runtimes?: Record<string, string>;
  /** A removed flag that `kubeadm upgrade` takes out of kubeadm-flags.env. */
  kubeadmRemoves?: string;
}

/** Lists are words. A locked gate stops a program that sets it the other way. */
type Row = Requirements & Partial<Record<List, string>>;

export type Needs = Requirements & Record<List, Set<string>> & { minor: number };

const words = (list = ""): Set<string> => new Set(list.match(/\S+/g));

const NEEDS = Object.entries(RELEASES).map(([minor, row]): Needs => ({
  ...row,
  minor: Number(minor),
  removedFlags: words(row.removedFlags),
  removedGates: words(row.removedGates),
  lockedOn: words(row.lockedOn),
  lockedOff: words(row.lockedOff),
}));

/** The rows after the first minor version, up to the second. */
export function needsBetween(after: number, upTo: number): Needs[] {
  return NEEDS.filter(({ minor }) => minor > after && minor <= upTo);
}

export function beyondTheTable(target = ""): Finding[] {
  if ((parseVersion(target)?.minor ?? 0) <= COMPLETE_UP_TO) return [];
  const message = `slipway knows what Kubernetes needs only up to 1.${COMPLETE_UP_TO}, so it could not check that the nodes will start`;
  const remedy = "read that release's urgent upgrade notes, or take a newer slipway";
  return [finding("warning", "NotChecked", { kind: "Version", name: target }, message, remedy)];
}
