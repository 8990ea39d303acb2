# The gateway's image. Mount a folder that holds gateway.yml at /etc/sluice.
FROM maven:3.9-eclipse-temurin-17 AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.m2 \
    mvn -B -q package -pl gateway-app -am -Dunchecked -Dmaven.test.skip && \
    java -Djarmode=tools -jar gateway-app/target/sluice.jar extract --layers --destination /layers

FROM eclipse-temurin:17-jre-noble
WORKDIR /opt/sluice
# What changes least comes first, so that a new version of Sluice is a small layer.
COPY --from=build /layers/dependencies/ ./
COPY --from=build /layers/spring-boot-loader/ ./
COPY --from=build /layers/snapshot-dependencies/ ./
COPY --from=build /layers/application/ ./
COPY --chmod=755 scripts/sluice ./
# glibc would keep freed buffers in eight pools for each core.
ENV MALLOC_ARENA_MAX=2
# A number, because Kubernetes cannot verify runAsNonRoot for a name.
USER 10001:10001
EXPOSE 8080 8081
# Bash opens the connection itself, so the image needs no HTTP client.
HEALTHCHECK --interval=5s --timeout=3s --start-period=120s CMD ["bash", "-c", \
    "exec 3<>/dev/tcp/127.0.0.1/8081 && printf 'GET /actuator/health/readiness HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n' >&3 && read -r _ status _ <&3 && [ \"$status\" = 200 ]"]
# A third each for the heap, for network buffers, which may take as much as the heap, and for the JVM itself.
# JAVA_OPTS adds to the options and overrides them.
ENTRYPOINT ["sh", "-c", "JAVA_OPTS=\"-XX:MaxRAMPercentage=33 $JAVA_OPTS\" exec /opt/sluice/sluice \"$@\"", "sluice"]
CMD ["/etc/sluice/gateway.yml"]
