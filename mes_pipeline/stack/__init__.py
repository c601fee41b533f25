"""The private servers under `MES_HOME`, and the supervisor that keeps them, Dagster and the web app running."""
