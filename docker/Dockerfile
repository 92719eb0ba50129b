# In the project's root: docker build -f docker/Dockerfile [--build-arg DEVICE=cuda] .
FROM python:3.14-slim AS build
ARG DEVICE=cpu
COPY . /source
RUN /source/docker/install.sh /opt/facewright "$DEVICE"

FROM python:3.14-slim
ARG DEVICE=cpu
RUN useradd --uid 10001 --no-create-home facewright \
    && install --directory --owner facewright --mode 700 /data
COPY --from=build /opt/facewright /opt/facewright
COPY docker/entrypoint.sh /usr/local/bin/
ENV PATH=/opt/facewright/bin:$PATH \
    FACEWRIGHT_DATA_DIR=/data \
    FACEWRIGHT_DEVICE=$DEVICE \
    FACEWRIGHT_HOST=0.0.0.0 \
    FACEWRIGHT_LOG=json \
    FACEWRIGHT_PORT=8000
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['FACEWRIGHT_PORT']), 10); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["entrypoint.sh"]
CMD ["serve"]
