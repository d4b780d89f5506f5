apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
makeIPTablesUtilChains: false
clusterDNS: [192.0.2.1]
# Only the API server has a certificate that is trusted.
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: false}
  x509: {clientCAFile: /etc/client.crt}
authorization: {mode: AlwaysAllow}
# `Node.short_of` goes below these.
evictionHard: {nodefs.available: 500Mi, pid.available: "5000"}
evictionPressureTransitionPeriod: 1s
volumeStatsAggPeriod: 2s
nodeStatusUpdateFrequency: 2s
# No event is dropped, however busy the node.
eventRecordQPS: 0
