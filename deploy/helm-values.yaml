# Values for Dagster's own Helm chart, at the version of `dagster` in requirements.lock. Each run is a Kubernetes job.
# docs/deploy.md says how to make the image, the Secret `mes-settings` and the ConfigMap `mes-plant`.

dagster-user-deployments:
  enabled: true
  deployments:
    # Kubernetes allows no underscore in a name.
    - name: mes-pipeline
      image: {repository: mes-pipeline, tag: "0.1.0", pullPolicy: IfNotPresent}
      dagsterApiGrpcArgs: [--module-name, mes_pipeline.defs.definitions]
      port: 3030
      envSecrets: [{name: mes-settings}]
      volumes: [{name: plant, configMap: {name: mes-plant}}]
      volumeMounts: [{name: plant, mountPath: /plant, readOnly: true}]
      # Runs get the same image, settings and plant.
      includeConfigInLaunchedRuns: {enabled: true}

runLauncher:
  type: K8sRunLauncher
  config:
    k8sRunLauncher:
      resources:
        requests: {cpu: "1", memory: 1Gi}
        limits: {memory: 2Gi}

postgresql:
  enabled: false
  postgresqlHost: postgres.example.com
  postgresqlUsername: dagster
  postgresqlDatabase: dagster
  # SQLAlchemy's default driver is not the one that Dagster installs.
  postgresqlScheme: postgresql+psycopg2
generatePostgresqlPasswordSecret: false
global:
  postgresqlSecretName: dagster-postgresql-secret

dagsterDaemon:
  runCoordinator:
    enabled: true
    type: QueuedRunCoordinator
    config:
      queuedRunCoordinator:
        maxConcurrentRuns: 16
        dequeueIntervalSeconds: 1
        tagConcurrencyLimits: [{key: dagster/backfill, limit: 6}, {key: mes/reprocess, limit: 6}]
  runRetries: {enabled: true, maxRetries: 3, retryOnAssetOrOpFailure: false}
  runMonitoring: {enabled: true, pollIntervalSeconds: 10, startTimeoutSeconds: 300}

pythonLogs:
  managedPythonLoggers: [mes_pipeline]
  pythonLogLevel: INFO

retention:
  enabled: true
  sensor:
    purgeAfterDays: {skipped: 1, success: 30, failure: 30}
  schedule:
    purgeAfterDays: 90

telemetry:
  enabled: false

# The UI has no login. Publish it only through an ingress that asks for one.
ingress:
  enabled: false
