{{/*
CEL for the webhooks' matchConditions. With these the API server keeps the gate out of everything that it has no say in,
even while the gate is down.

- A condition that errors refuses the request, so each path has an optional step, `.?`, which covers the steps after it.
- After `?` in a list, that step must be `.?name`: on `[?"name"]` the API server's CEL compiler panics.
- Every create in the cluster evaluates these, so each starts with a test that an object with no needs fails.
- `[VALUE].exists(name, ...)` gives VALUE a name: matchConditions have no variables.

A "shape" says where a kind keeps things, as CEL selectors: `template` leads to the pod template, and `outer` to the
annotations outside it, innermost first. A Pod has no `template`, and a CronJob has a `job` template too.
*/}}

{{/* Takes a shape. Lists the annotation maps outside the pod template that exist. */}}
{{- define "kubeneeds.cel.outer" -}}
{{- range $index, $path := .outer }}{{ if $index }}, {{ end }}?object{{ $path }}{{ end -}}
{{- end -}}

{{/* (list SHAPE EXPRESSION). In EXPRESSION, `layers` lists all the annotation maps that exist, innermost first. */}}
{{- define "kubeneeds.cel.withLayers" -}}
{{- $shape := first . -}}
[[{{ with $shape.template }}?object{{ . }}.metadata.annotations, {{ end }}{{ include "kubeneeds.cel.outer" $shape }}]].exists(layers,
{{- last . | nindent 2 }})
{{- end -}}

{{/* Takes "needs". Whether any layer sets that annotation. */}}
{{- define "kubeneeds.cel.sets" -}}
layers.exists(a, a[?"kubeneeds.io/{{ . }}"].orValue("").trim() != "")
{{- end -}}

{{/* The innermost mode that is set, as the gate reads it. */}}
{{- define "kubeneeds.cel.mode" -}}
(layers.map(a, a[?"kubeneeds.io/mode"].orValue("").trim().lowerAscii()).filter(m, m != "") + [""])[0]
{{- end -}}

{{/* The mode judges only what is applied, and not each pod. A misspelt mode counts as `hold`. */}}
{{- define "kubeneeds.cel.sparesPods" -}}
{{ include "kubeneeds.cel.mode" . }} in ["reject", "delay", "warn"]
{{- end -}}

{{/* This request falls under `warn`, which never blocks. */}}
{{- define "kubeneeds.cel.warns" -}}
{{ include "kubeneeds.cel.mode" . }} == "warn"
  && (oldObject == null || !layers.exists(a, !(a[?"kubeneeds.io/update-mode"].orValue("").trim().lowerAscii() in ["", "stop-first"])))
{{- end -}}

{{/* Takes a shape. Part of the declaration is outside the pod template, where pods cannot see it. */}}
{{- define "kubeneeds.cel.declaresOutside" -}}
[{{ include "kubeneeds.cel.outer" . }}].exists(a, a.exists(key, key.startsWith("kubeneeds.io/")))
{{- end -}}

{{/* Takes a shape. A Job's pod spec changes only where a queue places or resizes it, which makes no new revision. */}}
{{- define "kubeneeds.cel.newTemplate" -}}
oldObject == null || object{{ .template }} != oldObject{{ .template }}
  && (request.resource.group != "batch" || request.resource.resource != "jobs" || object{{ .template }}.metadata != oldObject{{ .template }}.metadata)
{{- end -}}

{{/* Takes a shape. A create, or an update of the pod template or the declaration. */}}
{{- define "kubeneeds.cel.changed" -}}
{{ if .template }}{{ include "kubeneeds.cel.newTemplate" . }}{{ else }}oldObject == null{{ end }}
{{- /* An added kind that turns out to have no template counts any change to its spec. */}}
{{- if .orSpec }}
|| !object{{ .template }}.hasValue() && object.?spec != oldObject.?spec
{{- end }}
|| ["needs", "mode", "update-mode", "scope", "timeout", "on-timeout"].map(k, "kubeneeds.io/" + k).exists(key,
{{- range $index, $path := .outer }}
  {{ if $index }}|| {{ end }}object{{ $path }}[?key] != oldObject{{ $path }}[?key]
{{- end }})
{{- end -}}

{{/* Takes the names of controllers. Anyone can forge ownerReferences, so a built-in controller is told by its user. */}}
{{- define "kubeneeds.cel.byController" -}}
request.userInfo.?username.orValue("").matches(
  "^system:(kube-controller-manager|serviceaccount:kube-system:({{ . }})-controller)$")
{{- end -}}

{{/* The gate never sees a ReplicationController, so its pods count as an operator's. */}}
{{- define "kubeneeds.cel.controllersPod" -}}
{{ include "kubeneeds.cel.byController" "replicaset|statefulset|daemon-set|job" }}
  && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?kind.orValue("") in ["ReplicaSet", "StatefulSet", "DaemonSet", "Job"])
{{- end -}}

{{/* A kubelet's record of a static pod. */}}
{{- define "kubeneeds.cel.mirrorPod" -}}
object.metadata.?annotations["kubernetes.io/config.mirror"].hasValue() && "system:nodes" in request.userInfo.?groups.orValue([])
{{- end -}}

{{/* The tests that webhooks.yaml joins with &&. Each takes a shape. */}}

{{- define "kubeneeds.when.newTemplate" -}}
({{ include "kubeneeds.cel.newTemplate" . }}
{{- with .job }}
  || object{{ . }}.metadata.labels["kubeneeds.io/inherited"] != oldObject{{ . }}.metadata.labels["kubeneeds.io/inherited"]
{{- end }})
{{- end -}}

{{- define "kubeneeds.when.changed" -}}
({{ include "kubeneeds.cel.changed" . | indent 2 | trim }})
{{- end -}}

{{- define "kubeneeds.when.enforced" -}}
{{- $test := printf "%s\n&& !(%s)" (include "kubeneeds.cel.sets" "needs") (include "kubeneeds.cel.warns" .) -}}
{{- /* A new pod that is to be checked goes to hold.pods instead. */ -}}
{{- if not .template }}{{ $test = printf "%s\n&& (oldObject != null || %s)" $test (include "kubeneeds.cel.sparesPods" .) }}{{ end -}}
{{- include "kubeneeds.cel.withLayers" (list . $test) -}}
{{- end -}}

{{- define "kubeneeds.when.warned" -}}
{{- $test := printf "%s\n&& %s" (include "kubeneeds.cel.sets" "needs") (include "kubeneeds.cel.warns" .) -}}
{{- include "kubeneeds.cel.withLayers" (list . $test) -}}
{{- end -}}

{{/* Without the marker, this workload's pods would start unchecked. */}}
{{- define "kubeneeds.cel.needsMarker" -}}
{{ include "kubeneeds.cel.sets" "needs" }}
&& {{ include "kubeneeds.cel.declaresOutside" . }}
&& !({{ include "kubeneeds.cel.sparesPods" . }})
{{- end -}}

{{- define "kubeneeds.when.needsMarker" -}}
{{- include "kubeneeds.cel.withLayers" (list . (include "kubeneeds.cel.needsMarker" .)) -}}
{{- end -}}

{{/*
All that must never block: `warn`; a marker that is no longer needed; and one that only spares pods, which have needs of
their own, from being held against their owner's mode.
*/}}
{{- define "kubeneeds.cel.lenient" -}}
{{ include "kubeneeds.cel.sets" "needs" }}
&& {{ include "kubeneeds.cel.warns" . }}
|| (object{{ .template }}.metadata.annotations["kubeneeds.io/needs"].hasValue()
  && {{ include "kubeneeds.cel.declaresOutside" . }}
  || oldObject != null && [?object{{ .template }}.metadata, ?oldObject{{ .template }}.metadata{{ with .job }}, ?oldObject{{ . }}.metadata{{ end }}].exists(m,
    m.?annotations["kubeneeds.io/inherited"].or(m.?labels["kubeneeds.io/inherited"]).hasValue()))
&& !({{ include "kubeneeds.cel.needsMarker" . | indent 2 | trim }})
{{- end -}}

{{- define "kubeneeds.when.lenient" -}}
{{- include "kubeneeds.cel.withLayers" (list . (include "kubeneeds.cel.lenient" .)) -}}
{{- end -}}

{{/*
A pod that is to be checked. Under `delay` that includes an operator's, since no controller is kept waiting, and under
`reject` too one that Velero restores. A restored or copied pod that still looks held is always sent, so that the gate either adopts or frees it.
*/}}
{{- define "kubeneeds.when.podChecked" -}}
(object.metadata.?labels["kubeneeds.io/held"].or(object.metadata.?labels["kubeneeds.io/init"]).hasValue()
|| has(object.spec.schedulingGates) && object.spec.schedulingGates.exists(gate, gate.?name.orValue("") == "kubeneeds.io/needs")
|| has(object.spec.initContainers) && object.spec.initContainers.exists(c, c.?name.orValue("") == "kubeneeds"
  && has(c.volumeMounts) && c.volumeMounts.exists(mount, mount.?name.orValue("") == "kubeneeds-verdict"))
|| (object.metadata.?annotations["kubeneeds.io/inherited"].or(object.metadata.?labels["kubeneeds.io/inherited"]).hasValue()
    || object.metadata.?annotations["kubeneeds.io/needs"].orValue("").trim() != "")
  && [object.metadata.?annotations["kubeneeds.io/mode"].orValue("").trim().lowerAscii()].exists(mode,
    !(mode in ["reject", "delay", "warn"])
    || mode != "warn" && object.metadata.?labels["velero.io/restore-name"].hasValue()
    || mode == "delay" && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
      && !({{ include "kubeneeds.cel.controllersPod" . | indent 6 | trim }})))
{{- end -}}

{{/* The marker is set by now, whether by the entry before this one or on a CronJob's template. */}}
{{- define "kubeneeds.when.jobWithDeadline" -}}
object.?spec.activeDeadlineSeconds.hasValue() && [?object.?spec.template.metadata].exists(m,
  m.?annotations["kubeneeds.io/needs"].or(m.?annotations["kubeneeds.io/inherited"]).or(m.?labels["kubeneeds.io/inherited"]).hasValue())
{{- end -}}

{{/* Takes a shape. An update that may move a rollout on, although its template stays. */}}
{{- define "kubeneeds.when.rolloutMoved" -}}
(object.?spec.paused != oldObject.?spec.paused || object.?spec.updateStrategy != oldObject.?spec.updateStrategy)
&& {{ include "kubeneeds.cel.withLayers" (list . (printf "%s\n&& !(%s)" (include "kubeneeds.cel.sets" "needs") (include "kubeneeds.cel.sparesPods" .))) }}
{{- end -}}

{{/* An update in which the author of a Job that the gate has suspended may be setting `suspend`. */}}
{{- define "kubeneeds.when.suspendSet" -}}
oldObject.?spec.suspend.orValue(false) && object.metadata.?labels["kubeneeds.io/held"].hasValue()
&& [request.?options.fieldManager.orValue("")].exists(manager,
  !object.?spec.suspend.orValue(false) || manager == "kubectl-patch" && object == oldObject
  || dyn(object.metadata).?managedFields.orValue([]).exists(entry,
    entry.?manager.orValue("") == manager && entry.?operation.orValue("") == "Apply" && entry.?fieldsV1["f:spec"]["f:suspend"].hasValue()))
{{- end -}}

{{/* A built-in workload has entries of its own. */}}
{{- define "kubeneeds.cel.workload" -}}
(request.resource.group + "/" + request.resource.resource in
  ["/pods", "apps/deployments", "apps/statefulsets", "apps/daemonsets", "apps/replicasets", "batch/jobs", "batch/cronjobs"])
{{- end -}}

{{/* Anyone who can log in may create a review, such as a SelfSubjectReview, and must not reach the gate by labelling it. */}}
{{- define "kubeneeds.when.stored" -}}
!(request.resource.group in ["authentication.k8s.io", "authorization.k8s.io"])
{{- end -}}

{{- define "kubeneeds.when.labelledEnforced" -}}
{{- $test := printf "%s\n&& %s != \"warn\"\n&& !%s" (include "kubeneeds.cel.sets" "needs") (include "kubeneeds.cel.mode" .) (include "kubeneeds.cel.workload" .) -}}
{{- include "kubeneeds.cel.withLayers" (list . $test) -}}
{{- end -}}

{{- define "kubeneeds.when.labelledFirst" -}}
{{- $test := printf "%s\n&& (%s == \"delay\"\n|| !%s)" (include "kubeneeds.cel.sets" "needs") (include "kubeneeds.cel.mode" .) (include "kubeneeds.cel.workload" .) -}}
{{- include "kubeneeds.cel.withLayers" (list . $test) -}}
{{- end -}}
