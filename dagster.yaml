# The Dagster instance. `dagster dev` reads this file as it is and keeps its run history in SQLite.
# `mes up` reads it too, and adds PostgreSQL:
#
# storage:
#   postgres:
#     postgres_url: {env: MES_DAGSTER_DATABASE_URL}

telemetry:
  enabled: false
nux:
  enabled: false

run_queue:
  dequeue_interval_seconds: 1
  # A run that is launched while the code server restarts goes back in the queue.
  max_user_code_failure_retries: 10
  user_code_failure_retry_delay: 3

concurrency:
  runs:
    max_concurrent_runs: 6
    tag_concurrency_limits:
      # Backfills and `mes reprocess` leave slots for live files.
      - key: dagster/backfill
        limit: 2
      - key: mes/reprocess
        limit: 2
      - key: mes/export
        limit: 1

# Only a run whose worker died is repeated. Outages are waited out inside a run.
run_retries:
  enabled: true
  max_retries: 3
  retry_on_asset_or_op_failure: false

run_monitoring:
  enabled: true
  poll_interval_seconds: 5
  # A run whose launch was cut off holds a slot for this long.
  start_timeout_seconds: 30
  cancel_timeout_seconds: 60

sensors:
  use_threads: true
  num_workers: 4

retention:
  sensor:
    purge_after_days: {skipped: 1, success: 30, failure: 30}
  schedule:
    purge_after_days: 90

# Capturing stdout costs every run two more processes and leaves files that nothing prunes. Log messages show in the UI.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
python_logs:
  managed_python_loggers: [mes_pipeline]
  python_log_level: INFO
