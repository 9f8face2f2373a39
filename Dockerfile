# Any base with Node 20.19 or later, npm and a shell.
ARG BASE_IMAGE=docker.io/library/node:24-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund
COPY LICENSE ./
COPY helm/kubeneeds/crds helm/kubeneeds/crds
# Charts run the image as users of their own choosing, whatever the umask of this checkout was.
RUN mkdir /app \
  && mv dist helm node_modules package.json LICENSE /app \
  && chmod -R a+rX /app \
  && chmod a+x /app/dist/cli/main.js
RUN mkdir /links && for name in kubeneeds kubectl-needs kubernetes-entrypoint; do \
    ln -s /opt/kubeneeds/dist/cli/main.js "/links/$name"; \
  done

# This stage runs no command, so it can be built for another architecture without an emulator.
FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="kubeneeds" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /app /opt/kubeneeds
COPY --from=build /links/ /usr/local/bin/
ENV NODE_ENV=production
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 9443 8080
ENTRYPOINT ["kubeneeds"]
CMD ["--help"]
