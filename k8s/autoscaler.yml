apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sluice
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sluice}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    # A new JVM is busy compiling, which must not pass for load and call for yet more pods.
    scaleUp: {stabilizationWindowSeconds: 60}
