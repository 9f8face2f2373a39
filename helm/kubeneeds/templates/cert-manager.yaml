{{- if eq .Values.certificates.mode "cert-manager" -}}
{{- $name := include "kubeneeds.fullname" . -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
spec:
  secretName: {{ include "kubeneeds.tlsSecret" . }}
  # A self-signed certificate with no subject would have an empty issuer, which X.509 forbids.
  commonName: {{ $name }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  # As cert-manager writes it back, 2160h0m0s, or a GitOps tool would see drift.
  duration: {{ include "kubeneeds.seconds" .Values.certificates.lifetime | duration }}
  usages: [digital signature, key encipherment, server auth]
  privateKey: {rotationPolicy: Always}
  issuerRef: {{- .Values.certificates.issuerRef | default (dict "name" $name "kind" "Issuer") | toYaml | nindent 4 }}
{{- if not .Values.certificates.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubeneeds.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
