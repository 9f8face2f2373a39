{{/*
CEL for the webhooks' matchConditions. With these the API server itself keeps the gate out of everything that it has no
say in, even while the gate is down. A condition that errors refuses the request, so every step into an object is optional.

A "shape" says where a kind keeps things: `layers` are the paths that can carry a declaration, innermost first, and
`template` is the path of the pod template.
*/}}

{{/* (list "object" "spec.template") gives object[?"spec"][?"template"]. */}}
{{- define "kubeneeds.cel.at" -}}
{{- first . }}{{ range splitList "." (last .) | compact }}[?{{ quote . }}]{{ end -}}
{{- end -}}

{{/* (list "object" PATH "mode") gives that annotation, or "". */}}
{{- define "kubeneeds.cel.annotation" -}}
{{- include "kubeneeds.cel.at" (list (first .) (printf "%s.metadata.annotations" (index . 1))) }}[?"kubeneeds.io/{{ last . }}"].orValue("")
{{- end -}}

{{/* Takes the layers. */}}
{{- define "kubeneeds.cel.declared" -}}
({{ range $index, $layer := . }}{{ if $index }} || {{ end }}{{ include "kubeneeds.cel.annotation" (list "object" $layer "needs") }}.trim() != ""{{ end }})
{{- end -}}

{{/* (list LAYERS "mode") gives the innermost value that is set, as the gate reads it. */}}
{{- define "kubeneeds.cel.setting" -}}
{{- $key := last . -}}
{{- $values := list -}}
{{- range first . }}{{ $values = append $values (printf "%s.trim()" (include "kubeneeds.cel.annotation" (list "object" . $key))) }}{{ end -}}
({{ range initial $values }}{{ . }} != "" ? {{ . }} : {{ end }}{{ last $values }}).lowerAscii()
{{- end -}}

{{/* Takes a path. */}}
{{- define "kubeneeds.cel.differs" -}}
{{ include "kubeneeds.cel.at" (list "object" .) }} != {{ include "kubeneeds.cel.at" (list "oldObject" .) }}
{{- end -}}

{{/* Takes the layers. */}}
{{- define "kubeneeds.cel.redeclared" -}}
["needs", "mode", "update-mode", "scope", "timeout", "on-timeout"].exists(key, {{ range $index, $layer := . }}{{ if $index }} || {{ end -}}
{{- $path := printf "%s.metadata.annotations" $layer -}}
{{ include "kubeneeds.cel.at" (list "object" $path) }}[?("kubeneeds.io/" + key)] != {{ include "kubeneeds.cel.at" (list "oldObject" $path) }}[?("kubeneeds.io/" + key)]
{{- end }})
{{- end -}}

{{/*
Anyone can forge ownerReferences, so a built-in controller is told by its user. The gate never sees a
ReplicationController, so its pods are an operator's.
*/}}
{{- define "kubeneeds.cel.byController" -}}
{{- $users := list "system:kube-controller-manager" -}}
{{- range list "deployment" "replicaset" "statefulset" "daemon-set" "job" "cronjob" "replication" -}}
{{- $users = append $users (printf "system:serviceaccount:kube-system:%s-controller" .) -}}
{{- end -}}
(request.userInfo.?username.orValue("") in {{ toJson $users }}
&& !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?kind.orValue("") == "ReplicationController"))
{{- end -}}

{{/* Takes a shape. Whether this request falls under `warn`, which never blocks. */}}
{{- define "kubeneeds.cel.warns" -}}
({{ include "kubeneeds.cel.setting" (list .layers "mode") }} == "warn" && (oldObject == null || {{ include "kubeneeds.cel.setting" (list .layers "update-mode") }} == ""))
{{- end -}}

{{/* Takes a shape. A create, or an update of the template or the declaration. */}}
{{- define "kubeneeds.cel.judged" -}}
{{ include "kubeneeds.cel.declared" .layers }}
&& !{{ include "kubeneeds.cel.byController" . }}
&& (oldObject == null
{{- if .template }} || {{ include "kubeneeds.cel.differs" .template }}{{ end }}
{{- /* An added kind that turns out to have no template counts any change to its spec. */}}
{{- if .orSpec }} || (!{{ include "kubeneeds.cel.at" (list "object" .template) }}.hasValue() && {{ include "kubeneeds.cel.differs" "spec" }}){{ end }}
|| {{ include "kubeneeds.cel.redeclared" .layers }})
{{- end -}}

{{/* Takes a shape. Pods will have to look up their owner: to be checked, or to learn that its mode spares them. */}}
{{- define "kubeneeds.cel.wantsMarker" -}}
(({{ range $index, $layer := rest .layers }}{{ if $index }} || {{ end }}{{ include "kubeneeds.cel.at" (list "object" (printf "%s.metadata.annotations" $layer)) }}.orValue({}).exists(key, key.startsWith("kubeneeds.io/")){{ end }})
&& {{ include "kubeneeds.cel.declared" .layers }}
&& (!({{ include "kubeneeds.cel.setting" (list .layers "mode") }} in ["reject", "delay", "warn"])
|| ({{ include "kubeneeds.cel.declared" (list .template) }} && {{ include "kubeneeds.cel.annotation" (list "object" .template "mode") }}.trim() == "")))
{{- end -}}

{{/* Takes a shape. A template that had or has the marker is changing, or `kubectl replace` has dropped the marker. */}}
{{- define "kubeneeds.cel.remarked" -}}
(oldObject != null
&& {{ include "kubeneeds.cel.annotation" (list "object" .template "inherited") }} + {{ include "kubeneeds.cel.annotation" (list "oldObject" .template "inherited") }} != "")
{{- end -}}

{{/* A kubelet's record of a static pod. */}}
{{- define "kubeneeds.cel.mirrorPod" -}}
(object.metadata.?annotations[?"kubernetes.io/config.mirror"].hasValue() && "system:nodes" in request.userInfo.?groups.orValue([]))
{{- end -}}
