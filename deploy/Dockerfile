# From the root of the repository: docker build -f deploy/Dockerfile -t retranslate .
FROM python:3.11-slim-bookworm AS build
# pycld2 has no wheel for ARM.
RUN [ "$(uname -m)" = x86_64 ] || (apt-get update && apt-get install -y --no-install-recommends g++)
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY schemas schemas
COPY streams streams
RUN python -m venv /opt/retranslate \
 && /opt/retranslate/bin/pip install --no-cache-dir -c constraints.txt '.[all]'

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 retranslate \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/retranslate --create-home retranslate
COPY --from=build /opt/retranslate /opt/retranslate
# Inside a container loopback is out of everyone's reach; what is published is decided outside.
ENV PATH=/opt/retranslate/bin:$PATH \
    RETRANSLATE_CONFIG=/etc/retranslate/retranslate.toml \
    RETRANSLATE_STATE__DIR=/var/lib/retranslate \
    RETRANSLATE_METRICS__LISTEN=0.0.0.0:9464
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /var/lib/retranslate
EXPOSE 9464
ENTRYPOINT ["retranslate"]
CMD ["run"]
