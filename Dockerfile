FROM mambaorg/micromamba:2 AS build
USER root
RUN micromamba create --yes --prefix /opt/gitgen --override-channels --channel conda-forge \
      python=3.12 pip git git-lfs openssh ca-certificates kubernetes-helm=4.2.0 kustomize=5.8.1
COPY pyproject.toml README.md LICENSE /src/
COPY charts /src/charts
COPY gitgen /src/gitgen
RUN /opt/gitgen/bin/pip install --no-cache-dir /src

FROM debian:stable-slim
COPY --from=build /opt/gitgen /opt/gitgen
RUN useradd --uid 65532 --home-dir /tmp --no-create-home gitgen
ENV PATH=/opt/gitgen/bin:$PATH SSL_CERT_FILE=/opt/gitgen/ssl/cacert.pem
USER 65532
CMD ["gitgen", "--help"]
