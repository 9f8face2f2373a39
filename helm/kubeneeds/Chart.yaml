apiVersion: v2
name: kubeneeds
description: An admission gate that rejects, delays or holds a workload until what it needs is ready, and says why.
type: application
version: 0.3.0
appVersion: 0.3.0
# The suffix lets in managed clusters, whose versions look like pre-releases (v1.30.4-eks-a737599).
kubeVersion: ">=1.30.0-0"
keywords: [admission, dependencies, readiness, scheduling-gates]
