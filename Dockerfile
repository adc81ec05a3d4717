FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/handraise && /opt/handraise/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home handraise && install --directory --owner handraise /data
COPY --from=build /opt/handraise /opt/handraise
# Each heavy job has a process of its own, so the numerical libraries need no threads of theirs.
ENV PATH=/opt/handraise/bin:$PATH HANDRAISE_HOME=/data OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=15s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["handraise"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
