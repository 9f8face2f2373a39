apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: needspolicies.kubeneeds.io
  annotations:
    # Raise this with every change: a starting gate replaces a CRD that has a lower one.
    kubeneeds.io/schema-revision: "3"
spec:
  group: kubeneeds.io
  scope: Cluster
  names:
    kind: NeedsPolicy
    listKind: NeedsPolicyList
    singular: needspolicy
    plural: needspolicies
    categories: [kubeneeds]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Mode, type: string, jsonPath: .spec.mode}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Namespaces, type: integer, jsonPath: .status.namespaces}
        - {name: Waiting for, type: string, jsonPath: .status.waitingFor}
        - {name: Exempt, type: string, jsonPath: .status.exempt}
        - {name: Scope, type: string, jsonPath: .spec.scope, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Gives needs to the workloads that it selects, without a change to their manifests.
          type: object
          required: [spec]
          properties:
            spec:
              description: Which workloads, what they need, and what happens until they have it.
              type: object
              required: [needs]
              properties:
                namespaceSelector:
                  description: The namespaces to cover. Empty covers all but the gate's excluded ones.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      description: Labels that must all be present.
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      description: Terms that must all hold.
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string, description: The label's key.}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist], description: How the key relates to the values.}
                          values: {type: array, items: {type: string}, description: For In and NotIn only.}
                objectSelector:
                  description: >-
                    Narrows the policy by the labels of a workload, and of its pods. Tenants choose those labels, so this is a
                    convenience and not a boundary.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      description: Labels that must all be present.
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      description: Terms that must all hold.
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string, description: The label's key.}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist], description: How the key relates to the values.}
                          values: {type: array, items: {type: string}, description: For In and NotIn only.}
                kinds:
                  description: >-
                    Any of Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob and the chart's extraKinds. A kind
                    covers the pods that it makes. Empty means the seven built-in kinds; with fewer, a tenant can use another.
                  type: array
                  maxItems: 64
                  items: {type: string, maxLength: 63}
                needs:
                  description: One need an item, such as "service/db -n data". Without -n, the namespace is the workload's.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items: {type: string, maxLength: 8192}
                mode:
                  description: >-
                    While a need is unmet, hold keeps pods from being scheduled, delay keeps the request open, reject refuses the
                    workload, reject-pods refuses its pods, and warn only warns.
                  type: string
                  enum: [hold, delay, reject, reject-pods, warn]
                  default: hold
                updateMode:
                  description: reject or delay is the mode for updates, while creates follow mode. stop-first lets a rollout stop old pods while the new ones wait.
                  type: string
                  enum: [reject, delay, stop-first]
                scope:
                  description: >-
                    revision checks a revision only until it first starts, so an outage never blocks replacements or scale-ups.
                    pod checks every new pod.
                  type: string
                  enum: [revision, pod]
                  default: revision
                timeout:
                  description: A hold that lasts this long, such as 10m, raises a Warning event.
                  type: string
                  maxLength: 40
                onTimeout:
                  description: hold (the default) goes on holding. release lifts this policy's hold, unless a need has failed.
                  type: string
                  enum: [hold, release]
                message:
                  description: Shown to tenants with every refusal and hold. Say what to do, or whom to ask.
                  type: string
                  maxLength: 1024
                failurePolicy:
                  description: With the gate down, Fail refuses what would have been checked and Ignore admits it. The default is the chart's.
                  type: string
                  enum: [Fail, Ignore]
                exempt:
                  description: Exceptions.
                  type: object
                  properties:
                    namespaces:
                      description: Namespaces that the policy leaves alone.
                      type: array
                      maxItems: 1000
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$', description: The namespace.}
                          until: {type: string, format: date-time, description: 'When the exception ends by itself, such as 2030-01-31T18:00:00Z.'}
                          reason: {type: string, maxLength: 1024, description: Why it was granted.}
                    users:
                      description: Users whom reject and delay let through.
                      type: array
                      maxItems: 100
                      items: {type: string, maxLength: 256}
                    groups:
                      description: Groups whom reject and delay let through.
                      type: array
                      maxItems: 100
                      items: {type: string, maxLength: 256}
            status:
              description: Written by the gate.
              type: object
              properties:
                conditions:
                  description: Ready is True once the API server sends the gate what this generation selects.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string, description: Ready.}
                      status: {type: string, description: True or False.}
                      reason: {type: string, description: 'Enforced, Registering, NotRegistered or Malformed.'}
                      message: {type: string, description: 'The same, in words.'}
                      observedGeneration: {type: integer, format: int64, description: The generation that this is about.}
                      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
                namespaces: {type: integer, description: How many namespaces it covers.}
                covered: {type: array, items: {type: string}, description: Their names.}
                exempt: {type: string, description: The first few namespaces that are exempt now.}
                waitingFor: {type: string, description: The first few shared needs that are unmet.}
                needs:
                  description: The needs that are the same for every namespace.
                  type: array
                  items:
                    type: object
                    properties:
                      need: {type: string, description: The need.}
                      state: {type: string, description: 'ready, waiting, missing, failed or unknown.'}
                      reason: {type: string, description: What was seen.}
                exemptions:
                  description: The exceptions by namespace.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string, description: The namespace.}
                      until: {type: string, format: date-time, description: When it ends.}
                      reason: {type: string, description: Why it was granted.}
                      active: {type: boolean, description: False once it has expired.}
                reach:
                  description: When the selectors, kinds, mode or scope last changed. Revisions from before then count as started.
                  type: object
                  properties:
                    hash: {type: string, description: A digest of those fields.}
                    since: {type: string, format: date-time, description: When they took effect.}
                joined:
                  description: Namespaces that came under the policy later. Their earlier revisions count as started too.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string, description: The namespace.}
                      since: {type: string, format: date-time, description: When it came under the policy.}
