# One list of what "the platform is up" means. The policy below refers to it, and so can any workload:
#
#   kubeneeds.io/needs: needset/platform
apiVersion: kubeneeds.io/v1alpha1
kind: NeedSet
metadata:
  name: platform
spec:
  needs:
    - service/ingress -n platform
    - daemonset/log-agent -n platform
    - storageclass/standard
---
apiVersion: kubeneeds.io/v1alpha1
kind: NeedsPolicy
metadata:
  name: platform-first
spec:
  # The namespace "platform" may carry this label too: a policy does not hold the workloads that provide its needs.
  namespaceSelector:
    matchLabels:
      example.com/uses-platform: "true"
  needs:
    - needset/platform
  message: The platform's add-ons are not up yet.
