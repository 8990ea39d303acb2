# The admin port is left out on purpose.
apiVersion: v1
kind: Service
metadata:
  name: sluice
  labels: {app.kubernetes.io/name: sluice}
spec:
  selector: {app.kubernetes.io/name: sluice}
  ports:
    - {name: http, port: 80, targetPort: http}
