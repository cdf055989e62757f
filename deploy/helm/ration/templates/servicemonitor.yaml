{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- $metadata := include "ration.metadata" . | fromYaml }}
  {{- merge $metadata (dict "labels" .Values.serviceMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "ration.selector" . | nindent 6 }}
  endpoints:
    - port: admin
      path: /metrics
      interval: {{ quote .Values.serviceMonitor.interval }}
      {{- if .Values.tls.existingSecret }}
      scheme: https
      {{- $named := dict "serverName" (printf "%s.%s.svc" (include "ration.name" .) .Release.Namespace) }}
      tlsConfig: {{ mergeOverwrite $named .Values.serviceMonitor.tlsConfig | toJson }}
      {{- end }}
{{- end }}
