{{- /*
A forced upgrade replaces NAME-policies with the chart's empty ones, and the API server then knows of no policy until the
gate has written the entries again. These copies enforce the policies meanwhile. The gate deletes them half a minute later.
*/ -}}
{{- $name := printf "%s-policies" (include "kubeneeds.fullname" .) -}}
{{- $apiVersion := "admissionregistration.k8s.io/v1" -}}
{{- /* After a failed upgrade from a release that does not know the copies, nothing would ever delete them. */ -}}
{{- $role := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (include "kubeneeds.fullname" .) -}}
{{- $deletable := toJson $role | contains (printf "%s-upgrade" $name) -}}
{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
{{- $live := and $deletable (lookup $apiVersion $kind "" $name) | default dict }}
{{- with $live.webhooks }}
---
apiVersion: {{ $apiVersion }}
kind: {{ $kind }}
metadata:
  name: {{ $name }}-upgrade
  # Whoever deletes the original, to disarm the gate, deletes this too.
  ownerReferences:
    - {apiVersion: {{ $apiVersion }}, kind: {{ $kind }}, name: {{ $name }}, uid: {{ quote $live.metadata.uid }}}
  annotations:
    {{- include "kubeneeds.webhookAnnotations" $ | nindent 4 }}
    helm.sh/hook: pre-upgrade
    # After a parent chart's hooks, which may take minutes.
    helm.sh/hook-weight: "1000"
    helm.sh/hook-delete-policy: before-hook-creation
webhooks: {{ toJson . }}
{{- end }}
{{- end }}
