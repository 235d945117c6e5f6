# The plain image, since the -vllm- ones have another release of vLLM than the one that Tritone pins.
FROM nvcr.io/nvidia/tritonserver:26.07-py3

# GPU kernels are compiled on the first start, which takes a C compiler and Python's headers.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl gcc libc6-dev python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/tritone
# The image's own PYTHONPATH leads to another numpy, which would come before the locked one.
ENV PYTHONPATH="" UV_NO_CACHE=1 TRITONE_HOME=/var/lib/tritone
COPY scripts/sync-env scripts/
COPY requirements.lock ./
RUN scripts/sync-env /opt/tritone/.venv requirements.lock
COPY . .
RUN ./run tritone --version

ENV PATH=/opt/tritone/.venv/bin:$PATH
VOLUME /var/lib/tritone
EXPOSE 8000 8001 8002 8080
HEALTHCHECK --start-period=15m CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/health"]
CMD ["tritone", "serve", "--host", "0.0.0.0"]
