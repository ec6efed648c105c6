# librdkafka is C, so the binary needs a glibc that is no older than the one it
# was built with. Keep both stages on the same Debian release.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The build context leaves out test/. Without this step, git would see those files as deleted, and the version would end in -dirty.
RUN if [ -d .git ]; then git ls-files -z test | git update-index -z --skip-worktree --stdin; fi
ARG VERSION=
RUN scripts/package --unpacked /out --version "$VERSION"

# This image has glibc and certificate authorities, but no shell or curl. `heaviside ready` is the health check.
FROM gcr.io/distroless/base-nossl-debian12:nonroot
COPY --from=build /out/heaviside /usr/local/bin/heaviside
COPY --from=build /out/THIRD-PARTY-NOTICES.txt /usr/share/doc/heaviside/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/heaviside"]
CMD ["--help"]
