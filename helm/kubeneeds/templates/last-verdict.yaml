{{- /*
The API server enforces these from what the gate last wrote to each workload's NeedsStatus, so they hold with the gate
down. Each runs once for every labelled NeedsStatus in the request's namespace, and not at all if there is none.
*/ -}}
{{- /* Not an optional: read through `variables`, the fields of one all come out empty. */ -}}
{{- define "kubeneeds.cel.owner" -}}
{{ . }}.metadata.?ownerReferences.orValue([]).filter(owner, owner.?controller.orValue(false))[?0]
  .orValue(dyn({"uid": "", "kind": "", "name": ""}))
{{- end -}}

{{- /* As the gate names the revision of a controller's pod. */ -}}
{{- define "kubeneeds.cel.revision" -}}
variables.owner.uid + (variables.owner.kind in ["StatefulSet", "DaemonSet"]
  ? "." + {{ . }}.metadata.?labels[?"controller-revision-hash"].orValue("") : "")
{{- end -}}

{{- $newPods := dict "apiGroups" (list "") "apiVersions" (list "v1") "operations" (list "CREATE") "resources" (list "pods") -}}
{{ include "kubeneeds.admissionPolicy" (dict "root" . "name" "waiting" "label" "kubeneeds.io/waiting") }}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: kubeneeds.io/held, operator: DoesNotExist}]
    resourceRules: [{{ toJson $newPods }}]
  matchConditions:
    - name: built-in-controller
      expression: |-
        {{- include "kubeneeds.cel.byController" "replicaset|statefulset|daemon-set|job" | nindent 8 }}
  variables:
    - name: owner
      expression: |-
        {{- include "kubeneeds.cel.owner" "object" | nindent 8 }}
    - name: revision
      expression: |-
        {{- include "kubeneeds.cel.revision" "object" | nindent 8 }}
    # A ReplicaSet or Job that the gate has not seen is known by the name that its controller gave it.
    - name: belongs
      expression: |-
        variables.owner.uid == params.spec.workloadUID
        || params.status.?held[?variables.revision].hasValue()
        || variables.owner.kind == "ReplicaSet" && "deployment/" + variables.owner.name
          == params.spec.workload + "-" + object.metadata.?labels[?"pod-template-hash"].orValue("")
        || variables.owner.kind == "Job" && "cronjob/" + variables.owner.name
          == params.spec.workload + variables.owner.name.find("-[0-9]+$")
    - name: hasNeeds
      expression: |-
        params.status.waiting.byPolicy
        || [?object.metadata.?annotations, ?object.metadata.?labels].exists(m, "kubeneeds.io/inherited" in m || "kubeneeds.io/needs" in m)
  validations:
    - expression: |-
        !variables.belongs || !params.status.?waiting.hasValue() || !variables.hasNeeds
        || object.metadata.?annotations[?"kubeneeds.io/checked"].orValue("") == variables.revision
        || params.status.?started[?variables.revision].hasValue()
        || variables.revision in params.status.waiting.spared
      messageExpression: |-
        "kubeneeds did not answer, and " + params.spec.workload + " was waiting for " + params.status.waiting.needs
      reason: Forbidden
---
{{- /* The policy above spares held pods by their label, which a tenant could put in a template. */}}
{{ include "kubeneeds.admissionPolicy" (dict "root" . "name" "held-label") }}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: kubeneeds.io/held, operator: Exists}]
    resourceRules: [{{ toJson $newPods }}]
  validations:
    - expression: |-
        object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == "kubeneeds.io/needs")
        || !{{ include "kubeneeds.cel.byController" "replicaset|statefulset|daemon-set|job" | indent 8 | trim }}
      message: only the gate sets the label kubeneeds.io/held; remove it from the pod template
      reason: Forbidden
---
{{ include "kubeneeds.admissionPolicy" (dict "root" . "name" "kept-pods" "label" "kubeneeds.io/held") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}
  matchConditions:
    - name: built-in-controller
      expression: |-
        {{- include "kubeneeds.cel.byController" "statefulset|daemon-set" | nindent 8 }}
  variables:
    - name: owner
      expression: |-
        {{- include "kubeneeds.cel.owner" "oldObject" | nindent 8 }}
    - name: revision
      expression: |-
        {{- include "kubeneeds.cel.revision" "oldObject" | nindent 8 }}
    - name: kept
      expression: params.status.keptRollout
    # Where all controllers share one user, only this condition tells an eviction from an update.
    - name: ended
      expression: |-
        has(oldObject.metadata.deletionTimestamp) || oldObject.?status.phase.orValue("") in ["Succeeded", "Failed"]
        || oldObject.?status.conditions.orValue([]).exists(c, c.type == "DisruptionTarget" && c.status == "True")
    # A pod that waits again after its node restarted is held too, but is still part of the running release.
    - name: neverRan
      expression: |-
        oldObject.metadata.?labels[?"kubeneeds.io/held"].hasValue()
        && oldObject.metadata.?annotations[?"kubeneeds.io/verdict"].orValue("") != "wait-again"
    - name: unwanted
      expression: |-
        has(variables.kept.ordinals) && [int(oldObject.metadata.name.find("[0-9]+$"))].exists(ordinal,
          ordinal < variables.kept.ordinals[0] || ordinal >= variables.kept.ordinals[1])
        || oldObject.spec.?nodeName.orValue("") in variables.kept.?leavingNodes.orValue([])
  validations:
    - expression: |-
        variables.owner.uid != params.spec.workloadUID || !params.status.?keptRollout.hasValue()
        || variables.revision == variables.kept.?revision.orValue("")
        || variables.ended || variables.neverRan || variables.unwanted
      messageExpression: {{ include "kubeneeds.cel.keptMessage" . | quote }}
      reason: Forbidden
---
{{ include "kubeneeds.admissionPolicy" (dict "root" . "name" "kept-replicas" "label" "kubeneeds.io/held") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [replicasets]}
  matchConditions:
    - name: built-in-controller-lowers-replicas
      expression: |-
        object.spec.replicas < oldObject.spec.replicas
        && {{ include "kubeneeds.cel.byController" "deployment" | indent 8 | trim }}
  variables:
    - name: owner
      expression: |-
        {{- include "kubeneeds.cel.owner" "object" | nindent 8 }}
    # The controller writes its Deployment's replicas here in the same update, so a change shows a scale and not a rollout.
    - name: desired
      expression: '[oldObject, object].map(o, int(o.metadata.?annotations[?"deployment.kubernetes.io/desired-replicas"].orValue("0")))'
    - name: keepsShare
      expression: |-
        object.spec.replicas >= variables.desired[1]
        || object.spec.replicas * variables.desired[0] >= oldObject.spec.replicas * variables.desired[1]
    - name: neverRan
      expression: |-
        params.status.?held[?object.metadata.uid].hasValue() && !params.status.?started[?object.metadata.uid].hasValue()
        && oldObject.?status.readyReplicas.orValue(0) == 0
  validations:
    - expression: |-
        variables.owner.uid != params.spec.workloadUID || !params.status.?keptRollout.hasValue()
        || variables.keepsShare || variables.neverRan || object.metadata.uid == params.status.keptRollout.?revision.orValue("")
      messageExpression: {{ include "kubeneeds.cel.keptMessage" . | quote }}
      reason: Forbidden
