{{- /*
The gate writes caBundle into these entries, and all the entries of NAME-policies. Those fields are left out here so that
Helm keeps them through upgrades and rollbacks.
*/ -}}
{{- define "kubeneeds.configuration" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: {{ .kind }}WebhookConfiguration
metadata:
  name: {{ include "kubeneeds.fullname" .root }}{{ .suffix }}
  labels: {{- include "kubeneeds.labels" .root | nindent 4 }}
  {{- with include "kubeneeds.webhookAnnotations" .root }}
  annotations: {{- . | nindent 4 }}
  {{- end }}
{{- end -}}

{{- define "kubeneeds.entry" -}}
- name: {{ .name }}.kubeneeds.io
  clientConfig:
    service:
      name: {{ include "kubeneeds.fullname" .root }}
      namespace: {{ .root.Release.Namespace | quote }}
      port: {{ int .root.Values.service.port }}
      path: {{ .path }}
  rules: {{ toJson .rules }}
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ include "kubeneeds.excludedNamespaces" .root }}}
  matchConditions:
    - name: touched
      expression: |-
        {{- .when | nindent 8 }}
  failurePolicy: {{ ternary "Ignore" .root.Values.failurePolicy (default false .lenient) }}
  {{- if .reinvoke }}
  # Another webhook may change the template after this one has compared it.
  reinvocationPolicy: IfNeeded
  {{- end }}
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: {{ int .root.Values.webhookTimeoutSeconds }}
{{- end -}}

{{- $both := list "CREATE" "UPDATE" -}}
{{- $rule := dict "operations" $both "apiVersions" (list "v1") "scope" "Namespaced" -}}
{{- $apps := merge (dict "apiGroups" (list "apps") "resources" (list "deployments" "statefulsets" "daemonsets" "replicasets")) $rule -}}
{{- $jobs := merge (dict "apiGroups" (list "batch") "resources" (list "jobs")) $rule -}}
{{- $cronJobs := merge (dict "apiGroups" (list "batch") "resources" (list "cronjobs")) $rule -}}
{{- $pods := merge (dict "apiGroups" (list "") "resources" (list "pods")) $rule -}}
{{- $cronTemplate := "spec.jobTemplate.spec.template" -}}
{{- $shapes := list
  (dict "name" "workloads" "rules" (list $apps $jobs) "template" "spec.template" "layers" (list "spec.template" ""))
  (dict "name" "cronjobs" "rules" (list $cronJobs) "template" $cronTemplate "layers" (list $cronTemplate "spec.jobTemplate" ""))
-}}
{{- $added := list -}}
{{- range $index, $kind := .Values.extraKinds -}}
{{- $template := $kind.templatePath | default "spec.template" -}}
{{- $rules := list (merge (dict "apiGroups" (list $kind.group) "apiVersions" (list "*") "resources" (list $kind.resource)) $rule) -}}
{{- $added = append $added (dict "name" (printf "%s.%d" $kind.resource $index) "rules" $rules "template" $template "orSpec" (not $kind.templatePath) "layers" (list $template "")) -}}
{{- end -}}
{{- $pod := dict "layers" (list "") -}}
{{- $podMode := include "kubeneeds.cel.setting" (list $pod.layers "mode") -}}
{{- $mirror := include "kubeneeds.cel.mirrorPod" . -}}
{{- $byController := include "kubeneeds.cel.byController" . -}}
{{- $owned := "object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))" -}}

{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Mutating" "suffix" "") }}
webhooks:
  {{- range $shapes }}
  {{- $wants := include "kubeneeds.cel.wantsMarker" . }}
  {{- $warns := include "kubeneeds.cel.warns" . }}
  {{- $changed := printf "(oldObject == null || %s) && !%s" (include "kubeneeds.cel.differs" .template) $byController }}
  {{- $entry := dict "root" $ "path" "/mutate" "rules" .rules "reinvoke" true }}
  # Marks the pod template.
  {{- $when := printf "%s\n&& %s\n&& !%s" $wants $changed $warns }}
  {{- include "kubeneeds.entry" (merge (dict "name" (printf "mark.%s" .name) "when" $when) $entry) | nindent 2 }}
  # All that must never block: `warn`, and the marker of a workload that has stopped needing it. They share an entry,
  # since the API server converts each object once for every entry that has a condition.
  {{- $when = printf "(%s\n&& %s\n&& !%s)\n|| (%s\n&& %s\n&& %s)" (include "kubeneeds.cel.remarked" .) $changed $wants (include "kubeneeds.cel.declared" .layers) $warns (include "kubeneeds.cel.judged" .) }}
  {{- include "kubeneeds.entry" (merge (dict "name" (printf "warn.%s" .name) "when" $when "lenient" true) $entry) | nindent 2 }}
  {{- end }}
  # Holds or refuses a new pod. Under `delay` that includes an operator's, since no controller is kept waiting.
  {{- $touched := printf "(%s != \"\" || %s)" (include "kubeneeds.cel.annotation" (list "object" "" "inherited")) (include "kubeneeds.cel.declared" $pod.layers) }}
  {{- $when := printf "%s\n&& !%s\n&& (!(%s in [\"reject\", \"delay\", \"warn\"])\n|| (%s == \"delay\" && %s && !%s))" $touched $mirror $podMode $podMode $owned $byController }}
  {{- $creates := merge (dict "operations" (list "CREATE")) $pods }}
  {{- include "kubeneeds.entry" (dict "root" $ "name" "hold.pods" "path" "/mutate" "rules" (list $creates) "when" $when) | nindent 2 }}
---
{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Validating" "suffix" "") }}
webhooks:
  {{- $unheld := printf "\n&& !%s\n&& (oldObject != null || %s in [\"reject\", \"delay\", \"warn\"])" $mirror $podMode }}
  {{- range concat $shapes $added (list (merge (dict "name" "pods" "rules" (list $pods) "also" $unheld) $pod)) }}
  {{- $judged := print (include "kubeneeds.cel.judged" .) (.also | default "") }}
  {{- $warns := include "kubeneeds.cel.warns" . }}
  {{- $entry := dict "root" $ "path" "/validate" "rules" .rules }}
  {{- include "kubeneeds.entry" (merge (dict "name" .name "when" (printf "%s\n&& !%s" $judged $warns)) $entry) | nindent 2 }}
  {{- if not (has . $shapes) }}
  {{- include "kubeneeds.entry" (merge (dict "name" (printf "warn.%s" .name) "when" (printf "%s\n&& %s\n&& %s" (include "kubeneeds.cel.declared" .layers) $warns $judged) "lenient" true) $entry) | nindent 2 }}
  {{- end }}
  {{- end }}
  # Refuses a policy, set or rule that could never work. Deleting one never needs the gate.
  {{- $own := dict "operations" $both "apiGroups" (list "kubeneeds.io") "apiVersions" (list "*") "resources" (list "needspolicies" "needsets" "readinessrules") "scope" "Cluster" }}
  {{- $when = printf "oldObject == null || %s" (include "kubeneeds.cel.differs" "spec") }}
  {{- include "kubeneeds.entry" (dict "root" $ "name" "configuration" "path" "/validate" "rules" (list $own) "when" $when) | nindent 2 }}
---
{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Mutating" "suffix" "-policies") }}
---
{{ include "kubeneeds.configuration" (dict "root" $ "kind" "Validating" "suffix" "-policies") }}
