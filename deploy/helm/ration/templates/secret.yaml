{{- $auth := .Values.auth }}
{{- if and $auth.existingSecret (or $auth.token $auth.adminToken) }}
{{- fail "give auth.existingSecret or the tokens, not both" }}
{{- end }}
{{- if and .Values.redis.existingSecret .Values.redis.url }}
{{- fail "give redis.existingSecret or redis.url, not both" }}
{{- end }}
{{- if or (not $auth.existingSecret) .Values.redis.url }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "ration.metadata" . | nindent 2 }}
data:
  {{- if not $auth.existingSecret }}
  {{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "ration.name" .)).data | default dict }}
  {{- range $key, $given := dict "token" $auth.token "admin-token" $auth.adminToken }}
  {{ $key }}: {{ coalesce (b64enc $given) (get $kept $key) (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
  {{- end }}
  {{- with .Values.redis.url }}
  url: {{ b64enc . | quote }}
  {{- end }}
{{- end }}
