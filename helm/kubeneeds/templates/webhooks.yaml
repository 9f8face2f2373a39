{{- /*
The gate writes caBundle into these entries, and all the entries of NAME-policies. Those fields are left out here so that
Helm keeps them through upgrades and rollbacks.
*/ -}}
{{- define "kubeneeds.configuration" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: {{ .kind }}WebhookConfiguration
metadata:
  name: {{ .prefix }}{{ include "kubeneeds.fullname" .root }}{{ .suffix }}
  labels: {{- include "kubeneeds.labels" .root | nindent 4 }}
  annotations: {{- include "kubeneeds.webhookAnnotations" .root | nindent 4 }}
{{- end -}}

{{- define "kubeneeds.target" -}}
- name: {{ .name }}.kubeneeds.io
  clientConfig:
    service:
      name: {{ include "kubeneeds.fullname" .root }}
      namespace: {{ .root.Release.Namespace | quote }}
      port: {{ int .root.Values.service.port }}
      path: {{ .path }}
  rules: {{ toJson .rules }}
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: {{ min (int .root.Values.webhookTimeoutSeconds) (.maxSeconds | default 30) }}
{{- end -}}

{{- /*
`decides` names the entry's matchCondition, and `when` lists its tests. They make one condition, since the API server
evaluates every condition of an entry, while && stops at the first test that fails. `label` selects by a label,
and `value` by its value too.
*/ -}}
{{- define "kubeneeds.entry" -}}
{{ include "kubeneeds.target" . }}
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ include "kubeneeds.excludedNamespaces" .root }}}
  {{- if .label }}
  objectSelector:
    matchExpressions:
      - {key: {{ .label }}, {{ if .value }}operator: In, values: [{{ quote .value }}]{{ else }}operator: Exists{{ end }}}
  {{- end }}
  {{- if .when }}
  matchConditions:
    - name: {{ .decides }}
      expression: |-
        {{- join "\n&& " .when | nindent 8 }}
  {{- end }}
  failurePolicy: {{ ternary "Ignore" .root.Values.failurePolicy (default false .lenient) }}
  {{- if .reinvoke }}
  # Another webhook may change the template after this one has compared it.
  reinvocationPolicy: IfNeeded
  {{- end }}
{{- end -}}

{{- $both := list "CREATE" "UPDATE" -}}
{{- $rule := dict "operations" $both "apiVersions" (list "v1") "scope" "Namespaced" -}}
{{- $apps := merge (dict "apiGroups" (list "apps") "resources" (list "deployments" "statefulsets" "daemonsets" "replicasets")) $rule -}}
{{- $jobs := merge (dict "apiGroups" (list "batch") "resources" (list "jobs")) $rule -}}
{{- $cronJobs := merge (dict "apiGroups" (list "batch") "resources" (list "cronjobs")) $rule -}}
{{- $pods := merge (dict "apiGroups" (list "") "resources" (list "pods")) $rule -}}

{{- $own := ".metadata.?annotations" -}}
{{- /* Of the built-in controllers, only these two write workloads: ReplicaSets and Jobs. */ -}}
{{- $noController := print "!" (include "kubeneeds.cel.byController" "deployment|cronjob") -}}
{{- $noControllersPod := printf "!(%s)" (include "kubeneeds.cel.controllersPod" .) -}}
{{- $noMirrorPod := printf "!(%s)" (include "kubeneeds.cel.mirrorPod" .) -}}

{{- $marked := list
  (dict "name" "workloads" "rules" (list $apps $jobs) "template" ".?spec.template" "outer" (list $own) "makers" (list $noController))
  (dict "name" "cronjobs" "rules" (list $cronJobs) "template" ".?spec.jobTemplate.spec.template" "job" ".?spec.jobTemplate" "outer" (list ".?spec.jobTemplate.metadata.annotations" $own) "makers" list)
-}}
{{- $unmarked := list -}}
{{- range $index, $kind := .Values.extraKinds -}}
{{- $template := print ".?" ($kind.templatePath | default "spec.template") -}}
{{- $rules := list (merge (dict "apiGroups" (list $kind.group) "apiVersions" (list "*") "resources" (list $kind.resource)) $rule) -}}
{{- $unmarked = append $unmarked (dict "name" (printf "%s.%d" $kind.resource $index) "rules" $rules "template" $template "orSpec" (not $kind.templatePath) "outer" (list $own) "makers" list) -}}
{{- end -}}
{{- $added := $unmarked -}}
{{- $pod := dict "name" "pods" "rules" (list $pods) "outer" (list $own) "makers" (list $noControllersPod $noMirrorPod) -}}
{{- $unmarked = append $unmarked $pod -}}
{{- $anyKind := dict "operations" (list "CREATE") "apiGroups" (list "*") "apiVersions" (list "*") "resources" (list "*") "scope" "*" -}}
{{- $labelled := dict "root" $ "label" "kubeneeds.io/enabled" "value" "true" "rules" (list $anyKind) -}}
{{- $ownOnly := dict "outer" (list $own) -}}

{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Mutating" "suffix" "") }}
webhooks:
  {{- range $marked }}
  {{- $entry := dict "root" $ "path" "/mutate" "rules" .rules "reinvoke" true }}
  # Marks the pod template.
  {{- $when := list (include "kubeneeds.when.needsMarker" .) (include "kubeneeds.when.newTemplate" .) }}
  {{- include "kubeneeds.entry" (merge (dict "name" (printf "mark.%s" .name) "decides" "new-template-needs-the-marker" "when" (concat $when .makers)) $entry) | nindent 2 }}
  # Warns, and sets or removes a marker that no check depends on. The two share an entry, since the API server converts
  # each object once for every entry that has a condition.
  {{- $when = list (include "kubeneeds.when.lenient" .) (include "kubeneeds.when.changed" .) }}
  {{- include "kubeneeds.entry" (merge (dict "name" (printf "warn.%s" .name) "decides" "change-to-warn-of-or-marker-to-update" "when" (concat $when .makers) "lenient" true) $entry) | nindent 2 }}
  {{- end }}
  # Marks a Job whose CronJob keeps the marker on its job template.
  {{- $newJobs := merge (dict "operations" (list "CREATE")) $jobs }}
  {{- include "kubeneeds.entry" (dict "root" $ "name" "mark.jobs" "label" "kubeneeds.io/inherited" "path" "/mutate" "rules" (list $newJobs)) | nindent 2 }}
  # Suspends a Job whose pods would be held while its deadline runs. If this call fails, the pods are still checked.
  {{- include "kubeneeds.entry" (dict "root" $ "name" "suspend.jobs" "decides" "job-with-a-deadline-and-needs" "path" "/mutate" "rules" (list $newJobs) "when" (list (include "kubeneeds.when.jobWithDeadline" .)) "lenient" true "reinvoke" true) | nindent 2 }}
  # Holds or refuses a new pod.
  {{- $checked := include "kubeneeds.when.podChecked" $pod }}
  {{- $entry := dict "root" $ "decides" "pod-to-check-or-already-held" "path" "/mutate" "rules" (list (merge (dict "operations" (list "CREATE")) $pods)) }}
  {{- include "kubeneeds.entry" (merge (dict "name" "hold.pods" "when" (list $noControllersPod $checked $noMirrorPod)) $entry) | nindent 2 }}
  # The same for a built-in controller's pod. If this call fails, the admission policy in last-verdict.yaml decides.
  {{- $when := list $checked (include "kubeneeds.cel.controllersPod" .) }}
  {{- include "kubeneeds.entry" (merge (dict "name" "hold.controllers-pods" "when" $when "lenient" true "maxSeconds" 4) $entry) | nindent 2 }}
  {{- $updates := dict "operations" (list "UPDATE") }}
  {{- $entry = dict "root" $ "path" "/mutate" "lenient" true "maxSeconds" 4 }}
  # Tells an author's re-apply of a Job that the gate has suspended from a release by hand.
  {{- $when = list (include "kubeneeds.when.suspendSet" .) }}
  {{- include "kubeneeds.entry" (merge (dict "name" "suspended.jobs" "label" "kubeneeds.io/held" "decides" "suspend-is-set" "when" $when "rules" (list (merge (deepCopy $updates) $jobs))) $entry) | nindent 2 }}
  # Corrects the replicas of a kept Deployment's ReplicaSets, where a refusal would make its controller give up.
  {{- $when = list "object.spec.replicas != oldObject.spec.replicas || object.metadata.?annotations != oldObject.metadata.?annotations" (include "kubeneeds.cel.byController" "deployment") }}
  {{- $replicaSets := merge (dict "resources" (list "replicasets")) $updates $apps }}
  {{- include "kubeneeds.entry" (merge (dict "name" "keep.replicasets" "label" "kubeneeds.io/kept" "decides" "controller-scales-a-kept-rollout" "when" $when "rules" (list $replicaSets)) $entry) | nindent 2 }}
  {{- if not .Values.allowPodCallers }}
  # Tells the gate which address the API server calls from. Only the gate's own dry run of a Lease matches.
  {{- $leases := merge (dict "operations" (list "CREATE") "apiGroups" (list "coordination.k8s.io") "resources" (list "leases")) $rule }}
  {{- include "kubeneeds.target" (dict "root" $ "name" "caller" "path" "/caller" "rules" (list $leases)) | nindent 2 }}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    objectSelector:
      matchLabels: {kubeneeds.io/caller-probe: "true"}
    failurePolicy: Ignore
  {{- end }}
---
{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Validating" "suffix" "") }}
webhooks:
  {{- range concat $marked $unmarked }}
  {{- $entry := dict "root" $ "path" "/validate" "rules" .rules }}
  {{- $rest := prepend .makers (include "kubeneeds.when.changed" .) }}
  {{- $when := prepend $rest (include "kubeneeds.when.enforced" .) }}
  {{- include "kubeneeds.entry" (merge (dict "name" .name "decides" "change-with-needs-to-enforce" "when" $when) $entry) | nindent 2 }}
  {{- if has . $unmarked }}
  {{- $when = prepend $rest (include "kubeneeds.when.warned" .) }}
  {{- include "kubeneeds.entry" (merge (dict "name" (printf "warn.%s" .name) "decides" "change-with-needs-to-warn-of" "when" $when "lenient" true) $entry) | nindent 2 }}
  {{- end }}
  {{- end }}
  # Keeps the old pods of a rollout that is resumed, or whose partition is lowered, while a need is unmet.
  {{- $rollouts := merge (dict "resources" (list "deployments" "statefulsets" "daemonsets")) $updates $apps }}
  {{- $when = list (include "kubeneeds.when.rolloutMoved" (first $marked)) }}
  {{- include "kubeneeds.entry" (dict "root" $ "name" "keep.rollouts" "decides" "rollout-may-move-on" "path" "/validate" "rules" (list $rollouts) "when" $when "lenient" true "maxSeconds" 4) | nindent 2 }}
  # Judges a new object of any other kind that has the label.
  {{- $when = list (include "kubeneeds.when.stored" .) (include "kubeneeds.when.labelledEnforced" $ownOnly) }}
  {{- include "kubeneeds.entry" (merge (dict "name" "labelled" "decides" "other-kind-with-needs-to-enforce" "path" "/validate" "when" $when) $labelled) | nindent 2 }}
  # Refuses a policy, set or rule that could never work. Deleting one never needs the gate.
  {{- $ownKinds := dict "operations" $both "apiGroups" (list "kubeneeds.io") "apiVersions" (list "*") "resources" (list "needspolicies" "needsets" "readinessrules") "scope" "Cluster" }}
  {{- $when = list "oldObject == null || object.?spec != oldObject.?spec" }}
  {{- include "kubeneeds.entry" (dict "root" $ "name" "configuration" "decides" "new-spec" "path" "/validate" "rules" (list $ownKinds) "when" $when) | nindent 2 }}
---
{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Mutating" "suffix" "-policies") }}
---
{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Validating" "suffix" "-policies") }}
---
# The API server calls mutating webhooks one by one, by their configuration's name, so an object waits here before any
# other webhook is called for it. These entries fail open, since the validating ones judge the object again.
{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Mutating" "prefix" "0-" "suffix" "") }}
webhooks:
  {{- $first := dict "root" $ "path" "/delay" "lenient" true }}
  {{- $when = list (include "kubeneeds.when.stored" .) (include "kubeneeds.when.labelledFirst" $ownOnly) $noController $noControllersPod }}
  {{- include "kubeneeds.entry" (merge (dict "name" "delay.labelled" "decides" "other-kind-with-needs-or-workload-to-delay" "when" $when) $first $labelled) | nindent 2 }}
  {{- range $added }}
  {{- $when := list (include "kubeneeds.when.enforced" .) (include "kubeneeds.when.changed" .) }}
  {{- include "kubeneeds.entry" (merge (dict "name" (printf "delay.%s" .name) "decides" "change-with-needs-to-enforce" "rules" .rules "when" $when) $first) | nindent 2 }}
  {{- end }}
