apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
  labels: {app.kubernetes.io/name: sluice}
spec:
  # There is no replica count: applying one would undo the autoscaler's.
  selector:
    matchLabels: {app.kubernetes.io/name: sluice}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sluice}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8081"
        prometheus.io/path: /actuator/prometheus
    spec:
      automountServiceAccountToken: false
      # Spring would read the variables for a Service named sluice or server as settings.
      enableServiceLinks: false
      # On SIGTERM the gateway serves on for drain-delay (10 s), so it needs no preStop hook.
      # Then requests in flight get 30 s, and queue deliveries 10 s.
      terminationGracePeriodSeconds: 55
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sluice}
      containers:
        - name: gateway
          image: sluice
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: sluice, key: redis-password}
            - name: ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: sluice, key: admin-token}
            # Without a CPU limit, the JVM would start an event loop for each of the node's cores.
            - name: JAVA_OPTS
              value: -XX:ActiveProcessorCount=2
          # There is no CPU limit, since throttling would show as latency.
          # The image gives a third of the memory limit to the heap, and as much to network buffers.
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 768Mi}
          # No probe depends on Redis: the gateway serves through an outage.
          startupProbe:
            httpGet: {path: /actuator/health/readiness, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The whole folder, because a subPath mount is never updated.
            - {name: config, mountPath: /etc/sluice, readOnly: true}
            # Netty loads its native transport from here.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: sluice}
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
