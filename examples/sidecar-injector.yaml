# An injector acts only when a pod is created, so a pod that was held would start without its sidecar.
# reject-pods refuses the pods instead, and their controller tries again.
apiVersion: kubeneeds.io/v1alpha1
kind: NeedsPolicy
metadata:
  name: sidecar-injector
spec:
  namespaceSelector:
    matchLabels:
      example.com/mesh: enabled
  needs:
    - mutatingwebhookconfiguration/sidecar-injector
  mode: reject-pods
  # Every pod needs its sidecar, so replacements wait too. Leave this out to prefer a pod without one to no pod.
  scope: pod
  message: The mesh's sidecar injector is not running.
