{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ration.metadata" . | nindent 2 }}
spec:
  # Not minAvailable, with which a lone pod would keep its node from ever being drained.
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "ration.selector" . | nindent 6 }}
{{- end }}
