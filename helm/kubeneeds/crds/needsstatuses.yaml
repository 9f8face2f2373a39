apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: needsstatuses.kubeneeds.io
  annotations:
    # Raise this with every change: a starting gate replaces a CRD that has a lower one.
    kubeneeds.io/schema-revision: "4"
spec:
  group: kubeneeds.io
  scope: Namespaced
  names:
    kind: NeedsStatus
    listKind: NeedsStatusList
    singular: needsstatus
    plural: needsstatuses
    shortNames: [needs]
    categories: [kubeneeds]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Workload, type: string, jsonPath: .spec.workload}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Waiting for, type: string, jsonPath: .status.waitingFor}
        - {name: Held, type: integer, jsonPath: .status.heldPods}
        - {name: Root cause, type: string, jsonPath: .status.rootCause, priority: 1}
        - {name: Cycle, type: string, jsonPath: .status.cycle, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: How one workload's needs stand, and what the gate remembers for it. Only the gate writes it.
          type: object
          required: [spec]
          properties:
            spec:
              description: The workload, which owns this object.
              type: object
              required: [workload, workloadUID]
              properties:
                workload: {type: string, description: 'As kubectl takes it, such as deployment/api.'}
                workloadUID: {type: string, description: A workload that is installed again has another uid and starts afresh.}
            status:
              description: The state of its needs, and the gate's memory.
              type: object
              properties:
                state: {type: string, description: The worst state among its needs.}
                waitingFor: {type: string, description: The first few unmet needs.}
                heldPods: {type: integer, description: How many of its pods are held.}
                rootCause: {type: string, description: 'While its pods are held or refused, where its needs lead within this namespace.'}
                rootCauseVia: {type: array, items: {type: string}, description: 'The needs that lead to the root cause, unless it is one of its own.'}
                cycle: {type: string, description: 'If it ends up waiting for itself, the path.'}
                cycleLeavesNamespace: {type: boolean, description: Part of the cycle is in another namespace and is left out.}
                newPods: {type: string, description: 'It is "refused" while the gate refuses new pods, and then "backoff" until the controller tries again.'}
                releaseRefused: {type: string, description: 'The answer of the API server, while it refuses the release of a held pod.'}
                waiting:
                  description: Set while a revision waits for its start. The API server refuses its pods if the gate does not answer.
                  type: object
                  required: [needs, spared, byPolicy, generation, decidedAt]
                  properties:
                    needs: {type: string, description: The unmet needs.}
                    spared: {type: array, items: {type: string}, description: 'The revisions that do not wait, although they have no recorded start.'}
                    byPolicy: {type: boolean, description: A policy is among the sources.}
                    generation: {type: integer, description: The workload's generation that this was decided for.}
                    decidedAt: {type: string, description: When that was.}
                keptRollout:
                  description: Set while the API server keeps the workload's controller from stopping old pods.
                  type: object
                  required: [since, heldBy, message, template, generation, decidedAt]
                  properties:
                    since: {type: string, description: When the rollout began to be kept.}
                    heldBy: {type: array, items: {type: string}, description: The sources that keep it.}
                    reason: {type: string, description: As in the workload's condition.}
                    message: {type: string, description: The unmet needs.}
                    template: {type: string, description: A digest of the template that waits.}
                    revision: {type: string, description: 'The revision of that template, once it has one.'}
                    ordinals: {type: array, items: {type: integer}, description: 'The ordinals that a StatefulSet wants, from the first to before the second.'}
                    leavingNodes: {type: array, items: {type: string}, description: The nodes that a DaemonSet no longer selects.}
                    node: {type: string, description: A node on which a --same-node need is unmet.}
                    timedOut: {type: boolean, description: Its timeout has let the rollout go on.}
                    generation: {type: integer, description: The workload's generation that this was decided for.}
                    decidedAt: {type: string, description: When that was.}
                heldRuns:
                  description: Set while a CronJob's runs are held, one after another.
                  type: object
                  required: [since, template]
                  properties:
                    since: {type: string, description: When the first was held.}
                    template: {type: string, description: A digest of the CronJob's template.}
                messages:
                  description: The messages of the policies that stop its pods.
                  type: array
                  items:
                    type: object
                    properties:
                      source: {type: string, description: policy/NAME.}
                      message: {type: string, description: The policy's message.}
                needs:
                  description: The needs that it declares, and those of the policies that hold or refuse its pods.
                  type: array
                  items:
                    type: object
                    properties:
                      need: {type: string, description: The need.}
                      source: {type: string, description: annotation or policy/NAME.}
                      state: {type: string, description: 'ready, waiting, missing, failed or unknown.'}
                      reason: {type: string, description: What was seen.}
                started:
                  description: When each revision first started. Under the scope revision, these are not checked again.
                  type: object
                  additionalProperties: {type: string}
                startedUnder:
                  description: The needs that each revision started under, with NeedSets opened up. Once it is superseded, its pods wait for no others.
                  type: object
                  additionalProperties: {type: array, items: {type: string}}
                waitedFor:
                  description: The needs that were the last to be met before each revision's start.
                  type: object
                  additionalProperties: {type: array, items: {type: string}}
                ready:
                  description: When all the pods of each revision were first ready.
                  type: object
                  additionalProperties: {type: string}
                template:
                  description: A digest of the template of each revision that has run, by which a rollback finds its history.
                  type: object
                  additionalProperties: {type: string}
                endedReleases:
                  description: When the rollout that a release by hand freed came to its end.
                  type: object
                  additionalProperties: {type: string}
                refused:
                  description: When each revision was refused a pod that it still lacks.
                  type: object
                  additionalProperties: {type: string}
                refusedPods:
                  description: For a StatefulSet, the refused pod with the lowest ordinal, which may have an earlier template. For a DaemonSet, the pod's node.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      labels: {type: object, additionalProperties: {type: string}, description: Its labels.}
                      inner: {type: object, additionalProperties: {type: string}, description: Its own declaration.}
                      images: {type: object, additionalProperties: {type: string}, description: By container.}
                      marked: {type: boolean, description: It inherits.}
                      node: {type: string, description: The node that it was for.}
                held:
                  description: When each revision was first held or refused, if that was before its start.
                  type: object
                  additionalProperties: {type: string}
                jobs:
                  description: Jobs seen complete. Each stays met after its deletion, until another takes its name.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      namespace: {type: string, description: The Job's namespace.}
                      run: {type: string, description: A digest of the Job's uid.}
                      meets: {type: array, items: {type: string}, description: The needs that it met.}
                      name: {type: string, description: Only for a Job in this namespace.}
                      labels: {type: object, additionalProperties: {type: string}, description: Only for a Job in this namespace.}
                      failed: {type: boolean, description: 'It ended without completing, and meets --for finished only.'}
                      sequence: {type: integer, description: 'Set on a record kept for --same-image after another Job takes the name. The lowest is dropped first.'}
                      images:
                        description: The images in its template, for --same-image.
                        type: object
                        properties:
                          containers: {type: array, items: {type: string}, description: Of its containers.}
                          initContainers: {type: array, items: {type: string}, description: Of its init containers.}
                          hashed: {type: boolean, description: 'They are digests, as the Job is in another namespace.'}
