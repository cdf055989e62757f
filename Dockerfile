# The program and what it needs at run time, with no shell. See docs/containers.md.

# Any image of Debian 12 or later. The libraries of the result come from it.
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
COPY scripts/setup.sh /src/scripts/
RUN ["bash", "-ec", "source /src/scripts/setup.sh; install_packages ca-certificates"]
COPY . /src/
ARG BUILD_FLAGS="-O2 -DNDEBUG"
RUN ["/src/deploy/image/assemble", "/image"]

FROM scratch
COPY --from=build /image/ /
LABEL org.opencontainers.image.title="Ration" \
      org.opencontainers.image.description="Rate limiter"

# A published port cannot reach loopback, so decisions are served on every address, by the rules
# for a listener off loopback. The admin listener stays where it is.
# A container ends with its first process, and so would a server that had taken over from that.
ENV PATH=/usr/bin RATION_HTTP=0.0.0.0:7429 RATION_NO_UPGRADE=true
EXPOSE 7429
USER 65532:65532

# The only folders that are written to: one by --state, the other by `ration replay`.
VOLUME ["/var/lib/ration", "/tmp"]
WORKDIR /var/lib/ration

# Some engines restart what is unhealthy, and no restart brings Redis back. Hence --live.
HEALTHCHECK --interval=10s --timeout=5s --start-period=1m \
    CMD ["ration", "health", "--live", "--pid", "1"]
ENTRYPOINT ["ration"]
CMD ["serve"]
