# One Redis pod, which writes every change to a volume that outlives it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: redis
  labels: {app.kubernetes.io/name: redis}
spec:
  accessModes: [ReadWriteOnce]
  # Room for the append-only file to double before it is rewritten, and for the new copy.
  resources:
    requests: {storage: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis
  labels: {app.kubernetes.io/name: redis}
spec:
  replicas: 1
  # Two pods at once would each keep their own counts.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7.4-alpine
          args:
            - redis-server
            - --requirepass
            - $(REDISCLI_AUTH)
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            # Twice sluice.queue.max-size, which leaves as much again for counters.
            - --maxmemory
            - 512mb
            - --maxmemory-policy
            - noeviction
          env:
            # Under the name that redis-cli reads, for the probe.
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: sluice, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          # Twice maxmemory, for the copy that rewrites the append-only file.
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
          readinessProbe:
            exec:
              command: [sh, -c, "redis-cli ping | grep -q PONG"]
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: redis}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: redis}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
  labels: {app.kubernetes.io/name: redis}
spec:
  selector: {app.kubernetes.io/name: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: redis}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: redis}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: sluice}
