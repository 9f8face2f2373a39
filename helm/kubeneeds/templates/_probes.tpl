{{/* A JSON list. A release upgraded with --reuse-values may have no `probes`. */}}
{{- define "kubeneeds.probesAllow" -}}
{{- (.Values.probes).allow | default list | uniq | toJson -}}
{{- end -}}

{{/* One egress rule for each line of probes.allow. A NetworkPolicy cannot name a host, so a name opens its port to anywhere. */}}
{{- define "kubeneeds.probesEgress" -}}
{{- $rules := list -}}
{{- range include "kubeneeds.probesAllow" . | fromJsonArray -}}
  {{- $bareIPv6 := regexMatch "^[^[/]*:[^/]*:[^/]*$" . -}}
  {{- $port := ternary "" (regexFind ":[0-9]+$" .) $bareIPv6 -}}
  {{- $host := trimSuffix $port . | replace "[" "" | replace "]" "" -}}
  {{- $ports := dict "protocol" "TCP" -}}
  {{- with $port }}{{ $_ := set $ports "port" (atoi (trimPrefix ":" .)) }}{{ end -}}
  {{- $rule := dict "ports" (list $ports) -}}
  {{- if regexMatch "[:/]|^[0-9.]+$" $host -}}
    {{- $bits := ternary "" (ternary "/128" "/32" (contains ":" $host)) (contains "/" $host) -}}
    {{- $_ := set $rule "to" (list (dict "ipBlock" (dict "cidr" (print $host $bits)))) -}}
  {{- end -}}
  {{- $rules = append $rules $rule -}}
{{- end -}}
{{- uniq $rules | toJson -}}
{{- end -}}

{{/* The lines of probes.allow that the gate would refuse to start with, as a JSON list. */}}
{{- define "kubeneeds.probesUnreadable" -}}
{{- $port := `(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?` -}}
{{- $name := `(\*\.)?(\w[-\w]*\.)*[a-z][-\w]*\.?` -}}
{{- $octet := `(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])` -}}
{{- $v4 := printf `(%s\.){3}%s(/(3[0-2]|[12]?[0-9]))?` $octet $octet -}}
{{- $v6 := `((H:){7}H|(H(:H){0,6})?::(H(:H){0,6})?)` | replace "H" "[0-9a-f]{1,4}" -}}
{{- $bits := `/(12[0-8]|1[01][0-9]|[1-9]?[0-9])` -}}
{{- $entry := printf `^(%s|(%s|%s|%s%s|\[%s\](%s)?)%s)$` $v6 $name $v4 $v6 $bits $v6 $bits $port -}}
{{- $unreadable := list -}}
{{- range include "kubeneeds.probesAllow" . | fromJsonArray -}}
  {{- if not (regexMatch $entry (lower .)) }}{{ $unreadable = append $unreadable (regexReplaceAll ".*@" . "***@") }}{{ end -}}
{{- end -}}
{{- toJson $unreadable -}}
{{- end -}}
