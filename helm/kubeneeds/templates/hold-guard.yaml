{{- /* The stock `edit` role can remove a scheduling gate. The API server enforces this, so it holds with the gate down. */ -}}
{{ include "kubeneeds.admissionPolicy" (dict "root" . "name" "holds") }}
  matchConstraints:
    # Matches the old labels as well as the new.
    objectSelector:
      matchLabels: {kubeneeds.io/held: "true"}
    resourceRules:
      # Labels and annotations can be written through the status too.
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/status]}
  # Nearly every update of a held pod is the gate's own, and it has the verb.
  matchConditions:
    - name: not-the-gate
      expression: request.userInfo.?username.orValue("") != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "kubeneeds.fullname" . }}"
  variables:
    - name: wasGated
      expression: oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == "kubeneeds.io/needs")
    - name: isGated
      expression: object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == "kubeneeds.io/needs")
    - name: heldBy
      expression: oldObject.metadata.?annotations[?"kubeneeds.io/held-by"].orValue("")
    - name: changed
      expression: |-
        ["kubeneeds.io/held-by", "kubeneeds.io/revision", "kubeneeds.io/record"].filter(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
    - name: mayRelease
      expression: authorizer.group("kubeneeds.io").resource("holds").namespace(request.namespace).check("release").allowed()
  validations:
    - expression: |-
        !variables.wasGated || !variables.heldBy.contains("policy/") || (variables.isGated && size(variables.changed) == 0)
        || variables.mayRelease
      messageExpression: |-
        "this pod is held by " + variables.heldBy + "; lifting a policy's hold takes the verb release on holds.kubeneeds.io"
      reason: Forbidden
    # A rewritten record could pass a pod off as another revision's, which its release by hand would then start.
    - expression: variables.changed.all(key, !object.metadata.?annotations[?key].hasValue()) || variables.mayRelease
      message: the gate writes a held pod's held-by, revision and record; rewriting them takes the verb release on holds.kubeneeds.io
      reason: Forbidden
    # This policy matches by the label, so a gated pod without it would be unguarded.
    - expression: '!variables.isGated || object.metadata.?labels[?"kubeneeds.io/held"].orValue("") == "true"'
      message: a held pod keeps the label kubeneeds.io/held=true; "kubeneeds release" frees it
      reason: Forbidden
---
{{- /* The gate believes the revision and record of a pod in mode init, and could be made to start another revision by them. */}}
{{ include "kubeneeds.admissionPolicy" (dict "root" . "name" "init") }}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: kubeneeds.io/init, operator: Exists}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/status]}
  matchConditions:
    - name: not-the-gate
      expression: request.userInfo.?username.orValue("") != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "kubeneeds.fullname" . }}"
  validations:
    - expression: |-
        oldObject.metadata.?labels[?"kubeneeds.io/init"].hasValue()
        && ["kubeneeds.io/revision", "kubeneeds.io/record"].all(key,
          object.metadata.?annotations[?key].orValue("") in ["", oldObject.metadata.?annotations[?key].orValue("")])
      message: only the gate sets the label kubeneeds.io/init, and the revision and record of a pod that has it
      reason: Forbidden
---
{{ include "kubeneeds.admissionPolicy" (dict "root" . "name" "releases") }}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: kubeneeds.io/released-from-policies, operator: Exists}]
    # The label names the workload's uid, so it means nothing on a create.
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments, statefulsets, statefulsets/status, daemonsets, daemonsets/status]
  variables:
    - name: labels
      expression: '[oldObject, object].map(o, o.metadata.?labels[?"kubeneeds.io/released-from-policies"].orValue(""))'
  validations:
    - expression: |-
        variables.labels[1] in ["", variables.labels[0]]
        || authorizer.group("kubeneeds.io").resource("holds").namespace(request.namespace).check("release").allowed()
      message: freeing a rollout from a policy takes the verb release on holds.kubeneeds.io
      reason: Forbidden
