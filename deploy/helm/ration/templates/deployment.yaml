{{- $hasRedis := include "ration.hasRedis" . }}
{{- $hasState := include "ration.hasState" . }}
{{- $tls := .Values.tls.existingSecret }}
{{- $ports := include "ration.ports" . | fromYaml }}
{{- $replicas := int .Values.replicaCount }}
{{- if and (gt $replicas 1) (not $hasRedis) }}
{{- fail (printf "%d replicas without Redis would each grant the whole limit; set redis.url or redis.existingSecret" $replicas) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ration.metadata" . | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  strategy:
    {{- if $hasRedis }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    # Two pods would each grant the whole limit. Where they overlap all the same, as after an
    # eviction, the lock on the state file keeps the second from starting.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "ration.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "ration.selector" . | fromYaml) .Values.podLabels | toJson }}
      {{- /* Secrets are read only at a start, so a change must replace the pods. */}}
      {{- $checksum := list .Values.auth .Values.redis | toJson | sha256sum }}
      annotations: {{ merge (dict "checksum/secrets" $checksum) .Values.podAnnotations | toJson }}
    spec:
      automountServiceAccountToken: false
      # They would be named RATION_*, as the server's own variables are.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: ration
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - /etc/ration/policy.yaml
            {{- range $name, $port := $ports }}
            - {{ printf "--%s=%s:%d" $name $.Values.listeners.address (int $port) | quote }}
            {{- end }}
            - {{ print "--memory=" .Values.memory | quote }}
            {{- if $hasRedis }}
            - --nodes={{ max $replicas 1 }}
            {{- end }}
            {{- if $hasState }}
            - --state=/var/lib/ration/state.db
            {{- end }}
            {{- if $tls }}
            - --tls-cert=/run/secrets/tls/tls.crt
            - --tls-key=/run/secrets/tls/tls.key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          # As variables, so that commands such as `ration explain` have them under kubectl exec.
          env:
            - {name: RATION_TOKEN_FILE, value: /run/secrets/tokens/token}
            - {name: RATION_ADMIN_TOKEN_FILE, value: /run/secrets/tokens/admin-token}
            {{- if $hasRedis }}
            - name: RATION_REDIS
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.redis.existingSecret | default (include "ration.name" .) | quote }}
                  key: url
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            {{- range $name, $port := $ports }}
            - {name: {{ $name }}, containerPort: {{ $port }}}
            {{- end }}
          {{- /* The admin listener still has room when clients have taken every connection. */}}
          {{- range $kind, $probe := .Values.probes }}
          {{ $kind }}Probe:
            httpGet: {path: {{ quote $probe.path }}, port: admin, scheme: {{ if $tls }}HTTPS{{ else }}HTTP{{ end }}}
            {{- range $field, $value := omit $probe "path" }}
            {{ $field }}: {{ int $value }}
            {{- end }}
          {{- end }}
          {{- if and $hasRedis (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
          # Goes on serving until the Service sends new connections to the other pods.
          lifecycle:
            preStop:
              sleep: {seconds: {{ min 5 .Values.terminationGracePeriodSeconds }}}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/ration, readOnly: true}
            - {name: tokens, mountPath: /run/secrets/tokens, readOnly: true}
            {{- if $tls }}
            - {name: tls, mountPath: /run/secrets/tls, readOnly: true}
            {{- end }}
            {{- if $hasState }}
            - {name: state, mountPath: /var/lib/ration}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: policy
          configMap: {name: {{ include "ration.name" . }}}
        - name: tokens
          secret: {secretName: {{ include "ration.tokenSecret" . | quote }}}
        {{- if $tls }}
        - name: tls
          secret: {secretName: {{ quote $tls }}}
        {{- end }}
        {{- if $hasState }}
        - name: state
          persistentVolumeClaim: {claimName: {{ include "ration.name" . }}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
