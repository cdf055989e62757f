apiVersion: v1
kind: Service
metadata:
  {{- include "ration.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "ration.selector" . | nindent 4 }}
  ports:
    {{- range $name, $port := include "ration.ports" . | fromYaml }}
    - {name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }}}
    {{- end }}
