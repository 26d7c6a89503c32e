FROM python:3.14-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/pincom
WORKDIR /src
# The dependencies come first, in a layer that a change to the source leaves alone.
COPY pyproject.toml pins.txt ./
RUN uv venv "$VIRTUAL_ENV" && uv pip install -c pins.txt -r pyproject.toml --all-extras
COPY README.md LICENSE ./
COPY migrations migrations
COPY app app
RUN uv pip install --no-deps .

FROM python:3.14-slim
RUN useradd --system --uid 10001 --home-dir /data pincom \
    && install -d -o pincom /data /data/tmp
COPY --from=build /opt/pincom /opt/pincom
# All that is written goes to /data, so the rest of the container can be read-only.
ENV PATH=/opt/pincom/bin:$PATH \
    PINCOM_HOME=/data \
    TMPDIR=/data/tmp \
    NUMBA_CACHE_DIR=/data/numba \
    MPLCONFIGDIR=/data/matplotlib
USER pincom
WORKDIR /data
VOLUME /data
EXPOSE 8000
# The first start compiles the kernels before it listens. The check must pass by any http_proxy.
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
CMD ["pincom", "serve", "--host", "0.0.0.0"]
