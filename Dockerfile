# The images of docker-compose.yml. The last, memex itself, also runs alone.

# Debian's names, without "tesseract-ocr-". Memex asks Tika for the languages that it has itself.
ARG OCR_LANGUAGES="eng chi-sim"

FROM apache/tika:3.3.1.0-full AS tika
ARG OCR_LANGUAGES
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl \
        $(printf 'tesseract-ocr-%s ' osd $OCR_LANGUAGES) \
    && rm -rf /var/lib/apt/lists/*
# Several Tesseracts at once are far faster with one thread each.
ENV OMP_THREAD_LIMIT=1
USER 35002:35002

# Its makers' image runs as root. A new volume takes its owner from the image.
FROM getmeili/meilisearch:v1.50.0 AS meilisearch
RUN mkdir -p /meili_data && chown 7700:7700 /meili_data
USER 7700:7700

FROM python:3.11.13-slim-bookworm AS memex
ARG OCR_LANGUAGES
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl libarchive13 libmagic1 openssh-client \
        rsync tesseract-ocr $(printf 'tesseract-ocr-%s ' osd $OCR_LANGUAGES) \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY memex /source/memex
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source
# The owner of the inbox on the host, since memex has to empty it.
ARG USER_ID=1000
RUN useradd --uid "$USER_ID" --create-home memex \
    && install -d -o memex -g memex -m 700 /memex /inbox
USER memex
ENV MEMEX_HOME=/memex MEMEX_INBOX=/inbox MEMEX_WEB__HOST=0.0.0.0
VOLUME /memex
EXPOSE 8765
# Without the token every answer is a refusal, which still shows that it serves.
HEALTHCHECK --start-period=60s \
    CMD ["curl", "--silent", "--output", "/dev/null", "http://127.0.0.1:8765/"]
# The greeting holds the token, which must stay out of Docker's log.
CMD ["sh", "-c", "exec memex serve >/dev/null"]
