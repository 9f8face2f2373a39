# Nothing starts in a tenant's namespace until cert-manager answers and the namespace has its quota and network policy.
#
#   kubeneeds audit -f examples/tenant-onboarding.yaml
#   kubectl apply -f examples/tenant-onboarding.yaml
#   kubectl wait needspolicy/tenant-onboarding --for condition=Ready
apiVersion: kubeneeds.io/v1alpha1
kind: NeedsPolicy
metadata:
  name: tenant-onboarding
spec:
  namespaceSelector:
    matchLabels:
      example.com/tenant: "true"
  needs:
    - crd/certificates.cert-manager.io
    - service/cert-manager-webhook -n cert-manager
    # Without -n, these are looked for in each tenant's own namespace.
    - resourcequota/tenant
    - networkpolicy/default-deny
  # A quota acts when a pod is created, so a pod that was merely held would escape it.
  mode: reject-pods
  message: This namespace is still being set up. Ask the platform team if it takes long.
