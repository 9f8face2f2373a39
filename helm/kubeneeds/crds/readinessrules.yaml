apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: readinessrules.kubeneeds.io
  annotations:
    # Raise this with every change: a starting gate replaces a CRD that has a lower one.
    kubeneeds.io/schema-revision: "1"
spec:
  group: kubeneeds.io
  scope: Cluster
  names:
    kind: ReadinessRule
    listKind: ReadinessRuleList
    singular: readinessrule
    plural: readinessrules
    categories: [kubeneeds]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Group, type: string, jsonPath: .spec.group}
        - {name: Kind, type: string, jsonPath: .spec.kind}
        - {name: Ready when, type: string, jsonPath: .spec.ready, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Says when objects of a custom kind are ready. It overrides the shipped catalog and the generic rule.
          type: object
          required: [spec]
          properties:
            spec:
              description: The kind, and its tests. Of several rules for one kind, the first by name counts.
              type: object
              required: [group, kind, ready]
              properties:
                group: {type: string, maxLength: 253, description: 'The API group with no version, such as cert-manager.io.'}
                kind: {type: string, maxLength: 63, description: 'The kind, such as Certificate.'}
                ready: {type: string, maxLength: 4096, description: CEL over self that is true when the object can be used.}
                failed: {type: string, maxLength: 4096, description: CEL over self that is true when it will not mend by itself. It wins over ready.}
