apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sluice
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sluice}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: http}]
    # Probes come from the pod's own node, which is always let in.
    - ports: [{port: admin}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress:
    # To any address, since a node-local DNS cache is not a pod.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # Any pod. An upstream, a Redis or a JWK set outside the cluster needs an ipBlock beside this.
    - to: [{namespaceSelector: {}}]
