# kubectl apply -k k8s. The pods start once the Secret named sluice exists: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sluice

resources:
  - namespace.yml
  - deployment.yml
  - service.yml
  - autoscaler.yml
  - disruption-budget.yml
  - network-policy.yml
  - redis.yml

# Build the Dockerfile, push the image to where the cluster can pull it, and name it here.
images:
  - name: sluice
    newName: sluice
    newTag: local

configMapGenerator:
  - name: sluice
    files: [gateway.yml]
    # Under a constant name, a change reaches the running pods instead of replacing them.
    options: {disableNameSuffixHash: true}
