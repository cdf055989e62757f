{{- define "ration.name" -}}
{{ ternary .Release.Name (print .Release.Name "-ration") (contains "ration" .Release.Name) }}
{{- end }}

{{- define "ration.selector" -}}
app.kubernetes.io/name: ration
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "ration.metadata" -}}
name: {{ include "ration.name" . }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "ration.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* These two are empty for no. */}}
{{- define "ration.hasRedis" -}}
{{ if or .Values.redis.url .Values.redis.existingSecret }}yes{{ end }}
{{- end }}

{{- define "ration.hasState" -}}
{{ if and .Values.persistence.enabled (not (include "ration.hasRedis" .)) }}yes{{ end }}
{{- end }}

{{/* Each name is also the listener's flag. */}}
{{- define "ration.ports" -}}
http: 7429
admin: 7430
{{ if .Values.listeners.resp }}resp: 6380{{ end }}
{{ if .Values.listeners.grpc }}grpc: 8081{{ end }}
{{- end }}

{{- define "ration.tokenSecret" -}}
{{ .Values.auth.existingSecret | default (include "ration.name" .) }}
{{- end }}
