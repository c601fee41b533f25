# From the top of the repository: docker build -f deploy/Dockerfile -t mes-pipeline .
FROM python:3.11-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.lock "/src[celery]" "dagster-k8s>=0.29,<0.30" && rm -r /src
# MinIO no longer publishes images, so Compose runs conda-forge's build from this one.
RUN python -m mes_pipeline.stack.programs && rm -rf /root/.cache

RUN useradd --create-home mes && install --directory --owner mes /data /home/mes/state
USER mes
ENV MES_HOME=/home/mes/state MES_PLANT=/plant/plant.toml
CMD ["mes", "up"]
