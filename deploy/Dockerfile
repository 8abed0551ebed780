# From the repository's root: docker build -f deploy/Dockerfile -t unsnarl .
# For a GPU or the accurate profile, add: --build-arg EXTRAS=kafka,torch
FROM python:3.11-slim AS build
ARG EXTRAS=kafka
COPY . /source
RUN python -m venv /opt/unsnarl \
    && /opt/unsnarl/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.11-slim
COPY --from=build /opt/unsnarl /opt/unsnarl
RUN useradd --uid 10001 --create-home unsnarl && install -d -o unsnarl /home/unsnarl/.cache
USER 10001
WORKDIR /home/unsnarl
# Inside a container, loopback would hide the metrics from Prometheus.
ENV PATH=/opt/unsnarl/bin:$PATH UNSNARL_METRICS_HOST=0.0.0.0 UNSNARL_METRICS_PORT=9464
EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/readyz' % os.environ['UNSNARL_METRICS_PORT'])"]
ENTRYPOINT ["unsnarl"]
CMD ["worker"]
