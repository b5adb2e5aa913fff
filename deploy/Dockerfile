# From the repository's root:  docker build -f deploy/Dockerfile -t streameval .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY README.md pyproject.toml requirements.txt ./
COPY streameval streameval
RUN python -m venv /opt/streameval \
    && /opt/streameval/bin/pip install --no-cache-dir --constraint requirements.txt ".[kafka]"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/streameval /opt/streameval
RUN groupadd --gid 10001 streameval \
    && useradd --uid 10001 --gid 10001 --no-create-home streameval \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/streameval
ENV PATH=/opt/streameval/bin:$PATH
USER 10001:10001
VOLUME /var/lib/streameval
EXPOSE 19797
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 19797); c.request('GET', '/-/healthy'); assert c.getresponse().status == 200"]
ENTRYPOINT ["streameval"]
# This listens beyond loopback, so it needs STREAMEVAL_TOKEN.
CMD ["serve", "--listen", "0.0.0.0:19797", "--data-dir", "/var/lib/streameval"]
