# `make image` hands over the stage `root`, from the release binary, and pulls nothing.
# A plain `docker build .` compiles it here.
FROM node:20-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local /usr/local
WORKDIR /src
COPY . .
RUN make image-root

FROM scratch AS root
COPY --from=build /src/dist/root /

FROM scratch
COPY --from=root /system /
COPY --from=root --chown=10001:10001 /own /
USER 10001:10001
ENV PATH=/usr/local/bin HOOKPOST_DATA_DIR=/data HOOKPOST_LISTEN=0.0.0.0:3000
WORKDIR /data
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["/usr/local/bin/hookpost"]
CMD ["serve"]
