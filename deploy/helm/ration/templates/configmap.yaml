{{- if hasKey .Values.files "policy.yaml" }}
{{- fail "give the policy as the value policy, and not among files" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ration.metadata" . | nindent 2 }}
data:
  policy.yaml: {{ toJson .Values.policy }}
  {{- range $name, $text := .Values.files }}
  {{ quote $name }}: {{ toJson $text }}
  {{- end }}
