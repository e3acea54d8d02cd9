# Two images, `web` and `worker`. Only the worker has torch. compose.yaml builds both, from the repository's root.

FROM python:3.11-slim-bookworm AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source && cp /source/constraints.txt /wheel/

FROM python:3.11-slim-bookworm AS base
# curl is for the health check, and libgomp for LightGBM.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl libgomp1 \
    && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home overread \
    && install --directory --owner=overread --group=overread --mode=700 /data/home /data/files /data/cache /data/models
ENV OVERREAD_HOME=/data/home \
    OVERREAD_FILE_STORE=/data/files \
    OVERREAD_CACHE=/data/cache \
    HF_HOME=/data/models \
    PYTHONUNBUFFERED=1
WORKDIR /home/overread
ENTRYPOINT ["overread"]

FROM base AS web
RUN --mount=from=wheel,source=/wheel,target=/wheel --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /wheel/constraints.txt /wheel/overread-*.whl
USER 10001
EXPOSE 8000
CMD ["web", "--bind", "0.0.0.0:8000"]

FROM base AS worker
# torch's wheels bring CUDA with them. Triton, which torch calls for some kernels, needs a C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=from=wheel,source=/wheel,target=/wheel --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /wheel/constraints.txt "$(echo /wheel/overread-*.whl)[worker,radgraph]" \
    && pip install --no-deps radeval==2.2.1
USER 10001
CMD ["worker"]
