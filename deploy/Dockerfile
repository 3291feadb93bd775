# Build from the repository's top: docker build -f deploy/Dockerfile -t longhaul .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked -p longhaul --features cluster \
    && cp target/release/longhaul /usr/local/bin/longhaul

FROM debian:bookworm-slim
# In order: the sandbox and init; everyday commands; the browser; documents; LaTeX; experiments and figures.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates tini tzdata \
        curl git jq procps unzip \
        chromium fonts-dejavu-core fonts-noto-cjk \
        biber lmodern pandoc poppler-utils \
        texlive-bibtex-extra texlive-fonts-recommended texlive-lang-chinese texlive-latex-extra \
        texlive-latex-recommended texlive-pictures texlive-science texlive-xetex \
        python-is-python3 python3-matplotlib python3-numpy python3-pandas python3-scipy python3-venv \
    && rm -rf /var/lib/apt/lists/*

# The workspace lies beside Longhaul's home, because one inside it would have no sandbox.
RUN groupadd --gid 10001 longhaul \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/longhaul --no-create-home longhaul \
    && install -d -m 700 -o longhaul -g longhaul /var/lib/longhaul /var/lib/longhaul/home /var/lib/longhaul/workspace
COPY --from=build /usr/local/bin/longhaul /usr/local/bin/longhaul

USER 10001:10001
ENV HOME=/var/lib/longhaul LONGHAUL_HOME=/var/lib/longhaul/home LANG=C.UTF-8
WORKDIR /var/lib/longhaul/workspace
VOLUME /var/lib/longhaul
EXPOSE 7420

# tini reaps the processes that commands and the browser leave behind.
# The full sandbox needs three --security-opt flags; see "Sandboxes in a container" in README.md.
ENTRYPOINT ["tini", "--", "longhaul"]
CMD ["serve", "--host", "0.0.0.0"]
