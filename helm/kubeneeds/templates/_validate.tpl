{{/* Values that are each fine by the schema, but contradict one another. All are reported at once. */}}
{{- define "kubeneeds.validate" -}}
{{- $problems := list -}}
{{- $certs := .Values.certificates -}}
{{- $lifetime := include "kubeneeds.seconds" $certs.lifetime | int64 -}}
{{- $caLifetime := include "kubeneeds.seconds" $certs.caLifetime | int64 -}}

{{- if and (eq $certs.mode "secret") (not $certs.secretName) -}}
  {{- $problems = append $problems "certificates.mode=secret needs certificates.secretName" -}}
{{- end -}}
{{- if and $certs.secretName (ne $certs.mode "secret") -}}
  {{- $problems = append $problems "certificates.secretName is only for certificates.mode=secret" -}}
{{- end -}}
{{- if and $certs.issuerRef (ne $certs.mode "cert-manager") -}}
  {{- $problems = append $problems "certificates.issuerRef is only for certificates.mode=cert-manager" -}}
{{- end -}}
{{- if and $certs.issuerRef (not $certs.issuerRef.name) -}}
  {{- $problems = append $problems "certificates.issuerRef needs a name" -}}
{{- end -}}
{{- if and (eq $certs.mode "self") (lt $caLifetime $lifetime) -}}
  {{- $problems = append $problems "certificates.caLifetime must be at least certificates.lifetime" -}}
{{- end -}}
{{- if and (eq $certs.mode "self") (lt $lifetime 6) -}}
  {{- $problems = append $problems "certificates.lifetime must be at least 6s" -}}
{{- end -}}
{{- if and (eq $certs.mode "cert-manager") (lt $lifetime 3600) -}}
  {{- $problems = append $problems "certificates.lifetime must be at least 1h for cert-manager" -}}
{{- end -}}
{{- with .Values.monitoring.alerts -}}
  {{- if and .enabled (ne $certs.mode "secret") (ge (mul 3 (include "kubeneeds.seconds" .certificateExpiry)) $lifetime) -}}
    {{- $problems = append $problems "monitoring.alerts.certificateExpiry must be under a third of certificates.lifetime, or it fires before each renewal" -}}
  {{- end -}}
{{- end -}}

{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.webhookFrom) -}}
  {{- $problems = append $problems "networkPolicy.enabled needs networkPolicy.webhookFrom, since a rule with no peers admits everyone" -}}
{{- end -}}
{{- range include "kubeneeds.probesUnreadable" . | fromJsonArray -}}
  {{- $problems = append $problems (printf "probes.allow: %q is not HOST[:PORT], *.SUFFIX[:PORT] or CIDR[:PORT]" .) -}}
{{- end -}}
{{- if and .Values.networkPolicy.enabled .Values.hostNetwork -}}
  {{- $problems = append $problems "networkPolicy.enabled does not protect pods with hostNetwork: use clientCertificate" -}}
{{- end -}}
{{- if and .Values.clientCertificate.commonName (not .Values.clientCertificate.caSecretName) -}}
  {{- $problems = append $problems "clientCertificate.commonName needs clientCertificate.caSecretName" -}}
{{- end -}}

{{- if and .Values.image.tag .Values.image.digest -}}
  {{- $problems = append $problems "set image.tag or image.digest, not both" -}}
{{- end -}}
{{- if has (int .Values.ports.ops) (list (int .Values.ports.webhook) (int .Values.service.port)) -}}
  {{- $problems = append $problems "ports.ops must differ from ports.webhook and service.port" -}}
{{- end -}}
{{- if gt (int64 .Values.limits.tenantWatches) (int64 .Values.limits.watches) -}}
  {{- $problems = append $problems "limits.tenantWatches must be at most limits.watches" -}}
{{- end -}}
{{- if gt (int64 .Values.limits.tenantRecords) (int64 .Values.limits.records) -}}
  {{- $problems = append $problems "limits.tenantRecords must be at most limits.records" -}}
{{- end -}}

{{- $resources := .Values.resources | default dict -}}
{{- with dig "limits" "memory" "" $resources -}}
  {{- $limit := include "kubeneeds.mebibytes" . | int64 -}}
  {{- if lt $limit 256 -}}
    {{- $problems = append $problems "resources.limits.memory must be at least 256Mi" -}}
  {{- else if lt $limit (dig "requests" "memory" "0Mi" $resources | include "kubeneeds.mebibytes" | int64) -}}
    {{- $problems = append $problems "resources.requests.memory must be at most resources.limits.memory" -}}
  {{- end -}}
{{- end -}}

{{- $kinds := list "/Pod" "apps/Deployment" "apps/StatefulSet" "apps/DaemonSet" "apps/ReplicaSet" "batch/Job" "batch/CronJob" -}}
{{- range .Values.extraKinds -}}
  {{- $kind := printf "%s/%s" .group .kind -}}
  {{- if has $kind $kinds -}}
    {{- $problems = append $problems (printf "extraKinds: %s is already covered" .kind) -}}
  {{- end -}}
  {{- $kinds = append $kinds $kind -}}
{{- end -}}
{{- range $key, $_ := .Values.podLabels -}}
  {{- if hasKey (include "kubeneeds.selector" $ | fromYaml) $key -}}
    {{- $problems = append $problems (printf "podLabels: %s belongs to the Deployment's selector" $key) -}}
  {{- end -}}
{{- end -}}

{{- with $problems }}{{ fail (join "; " .) }}{{ end -}}
{{- end -}}
