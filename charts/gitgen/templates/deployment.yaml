{{- if not (has .Values.via (list "pr" "push")) }}{{ fail "via must be pr or push" }}{{ end }}
{{- $port := int .Values.port }}
{{- /* The page has no login, so it leaves the pod only when a Service is asked for. */}}
{{- $host := ternary "0.0.0.0" "127.0.0.1" .Values.service.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: gitgen
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: {{ .Release.Name }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gitgen
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          command:
            - sh
            - -ec
            # A fresh clone at each start, so a restart picks up new scripts, templates and contexts.
            - 'cd "$HOME"; rm -rf repo; git clone --quiet ${BRANCH:+--branch "$BRANCH"} -- "$REPOSITORY" repo; cd repo; exec gitgen watch --forever "$@"'
            - gitgen
          args: {{ concat (list (printf "--%s" .Values.via) (printf "--serve=%s:%d" $host $port)) (ternary list (list "--env" .Values.environment) (empty .Values.environment)) .Values.extraArgs | toJson }}
          env:
            - {name: HOME, value: /tmp}
            - {name: REPOSITORY, value: {{ required "repository is required" .Values.repository | toJson }}}
            - {name: BRANCH, value: {{ toJson .Values.branch }}}
            - name: {{ .Values.tokenVariable }}
              valueFrom:
                secretKeyRef: {name: {{ .Values.tokenSecret }}, key: token}
            - name: GITGEN_NOTIFY
              valueFrom:
                secretKeyRef: {name: {{ .Values.tokenSecret }}, key: notify, optional: true}
            {{- range list "AUTHOR" "COMMITTER" }}
            - {name: GIT_{{ . }}_NAME, value: {{ toJson $.Values.author.name }}}
            - {name: GIT_{{ . }}_EMAIL, value: {{ toJson $.Values.author.email }}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
            # git gets the token for this one host, and it is never written to disk.
            {{- $url := urlParse .Values.repository }}
            - {name: GIT_CONFIG_COUNT, value: "1"}
            - {name: GIT_CONFIG_KEY_0, value: "credential.{{ $url.scheme }}://{{ $url.host }}.helper"}
            - name: GIT_CONFIG_VALUE_0
              value: '!f() { echo username=x-access-token; echo "password=${{ .Values.tokenVariable }}"; }; f'
          # Ready means that the cluster was read lately. A restart would not mend an outage, so alive asks for less.
          {{- range $probe, $path := dict "readinessProbe" "healthz" "livenessProbe" "metrics" }}
          {{ $probe }}:
            {{- if $.Values.service.enabled }}
            httpGet: {path: /{{ $path }}, port: {{ $port }}}
            {{- else }}
            exec:
              command: [python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:{{ $port }}/{{ $path }}')"]
            {{- end }}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: {{ ternary 2 20 (eq $path "healthz") }}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
