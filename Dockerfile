FROM node:20-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local /usr/local
WORKDIR /src
# The tools come first, so that a change to the code does not build them again.
COPY Cargo.toml Makefile package.json package-lock.json ./
COPY scripts/tools scripts/
RUN make tools
COPY . .
RUN make build

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/dist/hookpost /usr/local/bin/
RUN useradd --uid 10001 --no-log-init hookpost && install -d -o hookpost -m 700 /data
USER 10001
ENV HOOKPOST_DATA_DIR=/data HOOKPOST_LISTEN=0.0.0.0:3000
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["hookpost"]
CMD ["serve"]
