apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: needsets.kubeneeds.io
  annotations:
    # Raise this with every change: a starting gate replaces a CRD that has a lower one.
    kubeneeds.io/schema-revision: "1"
spec:
  group: kubeneeds.io
  scope: Cluster
  names:
    kind: NeedSet
    listKind: NeedSetList
    singular: needset
    plural: needsets
    categories: [kubeneeds]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Needs, type: string, jsonPath: .spec.needs}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A named list of needs. Annotations and policies refer to it as needset/NAME.
          type: object
          required: [spec]
          properties:
            spec:
              description: The list.
              type: object
              required: [needs]
              properties:
                needs:
                  description: One need an item. Without -n, the namespace is the workload's. NeedSets do not nest.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items: {type: string, maxLength: 8192}
